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
