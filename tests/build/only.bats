#!/usr/bin/env bats
# KERNELS_ONLY compiles some kernels, and says everywhere that the output is partial.

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	put k.cu 'template <class T, unsigned N> __global__ void __launch_bounds__(64) scale(T *p) { *p *= N; }' \
		'template __global__ void scale<float, 3>(float *);' 'template __global__ void scale<float, 30>(float *);' \
		'template __global__ void scale<unsigned, 3>(unsigned *);' \
		'namespace n { __global__ void fill_a(int *p); __global__ void' 'fill_a(int *p)' '{ *p = 1; } }' \
		'extern "C" __global__ void fill_b(int *p) { *p = "__attribute__((global)) f() {"[0]; }'
	makefile 'KERNELS_PTX = k.cu'
}

# The kernels of build/k.ptx that do not trap.
compiled() {
	awk '/\.entry/ { name = $3; sub(/\(.*/, "", name); whole[name] } /trap;/ { delete whole[name] }
		END { for (name in whole) print name }' build/k.ptx | sort | xargs
}

@test "kernels are chosen by name and by template arguments, and the others stay and trap" {
	build KERNELS_ONLY='fill_?'
	assert_noted_jobs "PTX k [partial]"
	assert_equal "$(compiled)" "_ZN1n6fill_aEPi fill_b"
	assert_equal "$(grep -c '\.entry' build/k.ptx)" 5
	refute_output --partial warning

	build KERNELS_ONLY='scale:T=float,N=3 sc*:T=unsignedint scale:N=4 fil'
	assert_equal "$(compiled)" "_Z5scaleIfLj3EEvPT_ _Z5scaleIjLj3EEvPT_"
	assert_equal "$(grep -o "KERNELS_ONLY has '[^']*', which matches no" <<<"$output" | cut -d\' -f2 | xargs)" "fil scale:N=4"
}

@test "template arguments also match as they are spelled for clang" {
	need_tool clang++
	build KERNELS_ONLY=scale:T=float,N=3 CUDAHOSTCXX=clang++
	assert_equal "$(compiled)" "_Z5scaleIfLj3EEvPT_"
}

@test "a partial library is marked, is not installed, and is completed by the next make" {
	unset CUDAHOSTCXX
	makefile 'KERNELS_STATIC = s' 's.sources = k.cu' 's.max_stack = 0'
	build KERNELS_ONLY=fill_b
	assert_line "kernels: 2 built, 0 up to date, 0 skipped, 0 failed; 1 partial, until make runs without KERNELS_ONLY"
	assert_equal "$(manifest libs.a partial)" true
	assert_settled KERNELS_ONLY=fill_b
	build_fails kernels-install PREFIX="$PWD/stage" KERNELS_ONLY=fill_b
	assert_once "build/libs.a is partial"
	[[ ! -e stage ]]

	build V=2
	assert_line --partial "(because KERNELS_ONLY left kernels out of it)"
	assert_equal "$(steps_run)" "cicc ptxas"
	assert_as_nvcc
	assert_settled KERNELS_ONLY=fill_b
}

@test "it is refused where it is misspelled or the build is strict, and a plain call says that it ignores it" {
	use_fake_nvcc
	kernel k.cu
	refuses "KERNELS_ONLY has the word 'a,b'" KERNELS_ONLY=a,b
	refuses "KERNELS_ONLY has the word 'a:N'" KERNELS_ONLY=a:N
	refuses "KERNELS_STRICT=1 refuses" KERNELS_ONLY=a KERNELS_STRICT=1
	build KERNELS_ONLY=a
	assert_once "k.cu is compiled whole, in spite of KERNELS_ONLY"
	assert_equal "$(manifest k.ptx partial)" null
}

@test "a kernel is named as for KERNEL=: by namespace, instance, signature or symbol" {
	cat >>k.cu <<-'EOF'
		template <int N> struct Traits {};
		template <class T> __global__ void scan(int *p) { *p = sizeof(T); }
		template __global__ void scan<Traits<32>>(int *);
		template __global__ void scan<Traits<64>>(int *);
		namespace m { template <int N> __global__ void fill_a(char *p) { *p = N; }
		template __global__ void fill_a<1>(char *); template __global__ void fill_a<2>(char *); }
	EOF
	build KERNELS_ONLY='scan<Traits<32* n::fill_a m::fill_a:N=2 _Z5scaleIfLj3EEvPT_ *(unsigned?int*)'
	assert_equal "$(compiled)" "$(printf '%s\n' _Z4scanI6TraitsILi32EEEvPi _ZN1n6fill_aEPi _ZN1m6fill_aILi2EEEvPc \
		_Z5scaleIfLj3EEvPT_ _Z5scaleIjLj3EEvPT_ | sort | xargs)"
	refute_output --partial warning
}

@test "leaving a kernel out adds no diagnostic, whatever its first statement or its constraints" {
	put k.cu '__global__ void chosen(int *p) { *p = 1; }' \
		'__global__ void a(int *p) { for (int i = 0; i < 9; i++) p[i] = i; }' \
		'__global__ void b(int *p) { while (*p) p++; *p = 1; }' '__global__ void c(int *p) { do *p = 0; while (*++p); }' \
		'template <class T> __global__ void d(T *p) requires requires { *p; } && requires(T t) { t + t; } { *p = 1; }' \
		'template __global__ void d(int *);'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' \
		'KERNELS_FLAGS = -std=c++20 -Werror all-warnings -Xptxas -warn-lmem-usage,-warn-spills,-Werror'
	build KERNELS_ONLY=chosen
	assert_equal "$(compiled)" _Z6chosenPi
	refute_output --regexp 'warning|whole'
}

@test "a source that does not compile with kernels left out is compiled whole, even an optional one" {
	put k.cu '__global__ void b(int *p) { *p = 2; }' 'int kmk_only_id;'
	kernel j.cu '__global__ void b() { missing(); }'
	makefile 'KERNELS_PTX = k.cu j.cu' 'k.cu.optional = 1' 'j.cu.optional = 1'
	build KERNELS_ONLY=j
	assert_once "k.cu is compiled whole, since it did not compile with kernels left out"
	assert_equal "$(manifest k.ptx status) $(manifest k.ptx partial) $(manifest j.ptx status)" "built null skipped"
	assert_equal "$(compiled)" _Z1bPi
	assert_settled
}

@test "a word that matches nothing warns once, whatever the goal, and with nothing to compile" {
	makefile 'KERNELS_PTX = k.cu j.cu' include 'mine: build/k.ptx'
	kernel j.cu
	for goal in build/j.ptx mine kernels; do
		build KERNELS_ONLY='typo j' $goal
		assert_once "KERNELS_ONLY has 'typo', which matches no kernel"
		refute_output --partial "has 'j'"
	done
	build kernels
	build KERNELS_ONLY='typo n::fill_a' kernels
	assert_jobs
	assert_once "which matches no kernel; "
	assert_once "KERNELS_ONLY has 'typo'"
}

@test "a typo is told under a goal that leaves compiles stale, and a kernel that is yet to come is not" {
	makefile 'KERNELS_PTX = a.cu j.cu' '.PHONY: mine both' include 'mine: build/a.ptx' 'both: mine build/j.ptx'
	kernel a.cu
	put j.cu '// typo' '#include "j.cuh"'
	put j.cuh 'namespace n { __global__ void later() {} }'
	build KERNELS_ONLY='typo late n::later' mine
	assert_jobs "PTX a"
	assert_once "KERNELS_ONLY has 'typo', which matches no kernel"
	assert_once "KERNELS_ONLY has 'late', which matches no kernel"
	refute_output --partial "has 'n::later'"
	put j.cuh '#define KERNEL(type) __global__ void pasted_##type() {}' 'KERNEL(int)'
	build KERNELS_ONLY=pasted_int both
	assert_jobs "PTX a" "PTX j"
	refute_output --partial warning
}
