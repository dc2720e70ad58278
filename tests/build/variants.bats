#!/usr/bin/env bats
# .variants, .each_arch, !GLOB and the read-only variables.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
}

@test "every combination is built, and named by its values" {
	use_fake_nvcc
	put k.cu 'tile TILE, type T, FAST;'
	makefile 'KERNELS_PTX = k.cu' "k.cu.variants = TILE=16,32 'T=unsigned int,Pair<a,b>' none,FAST"
	build
	assert_outputs k-{16,32}-{unsigned_int,Pair_a_b_}-{none,FAST}.ptx
	grep -qF 'tile 16, type unsigned int, FAST;' build/k-16-unsigned_int-none.ptx
	assert_equal "$(manifest k-32-Pair_a_b_-FAST.ptx variant)" 'TILE=32 T=Pair<a,b> FAST'
	assert_settled

	build k.cu.variants=TILE=8,16
	build k.cu.variants=TILE=4,16,8
	assert_jobs "PTX k-4"
	assert_outputs k-{4,8,16}.ptx
	build k.cu.variants=TILE=4,16,8 build/k-8.fatbin
	grep -qF 'tile 8,' build/k-8.fatbin
	build_fails k.cu.variants=TILE=4 build/k.fatbin
	assert_once "since k.cu has variants; ask for one, as build/k-4.fatbin"
}

@test "a macro may be called T, like the template parameters of nvcc's own header" {
	put k.cu '#include <cuda_fp16.h>' 'template <class A, class B> struct Pair {};' '__global__ void k(T *) {}'
	makefile 'KERNELS_OBJECT = k.cu' "k.cu.variants = 'T=Pair<half,int>'"
	build
	kmk inspect build/k-Pair_half_int_.o | grep -qF 'k(Pair<__half, int>*)'
	rm -r build/.kmk/macros
	assert_settled
}

@test "a bad or too large .variants is refused at once" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu'
	refuses "more than 1024 combinations" k.cu.variants="$(printf 'A%d=1,2,3 ' {1..90})"
	refuses "the limit is 1024 in all" k.cu.variants="A=$(seq -s, 40)" a.variants="B=$(seq -s, 40)"
	for word in 'A=1,B=2' 'A=1,' '16,32' '=1' 'A='; do
		refuses "has '$word'; write each axis as one word" k.cu.variants="$word"
	done
	refuses "has two axes for A" k.cu.variants='A=1 A=2'
	refuses "has 'a*' and 'a&', which give one name" 'k.cu.variants=A=a*,a&'
}

@test "variants multiply a library's members, or the library or program itself" {
	use_fake_nvcc
	put f.c '#define JOIN(a, b) a##b' '#define NAME(n) JOIN(f, n)' 'int NAME(N)(void) { return N * SCALE; }'
	put app.c 'int f1(void), f2(void);' 'int main(void) { return f1() + f2(); }'
	makefile 'KERNELS_STATIC = ops' 'ops.sources = f.c' 'f.c.variants = N=1,2' 'ops.variants = SCALE=3,5' \
		'KERNELS_PROGRAM = app app.c' 'app.sources = app.c' 'app.libs = ops' 'app.variants = SCALE=3,5' \
		'app.c.libs = ops-5' 'app.c.name = fixed'
	build
	assert_outputs libops-3.a libops-5.a app-3 app-5 fixed
	assert_line --partial "CC f.c (SCALE=5 N=2)"
	run -9 build/app-3
	run -15 build/app-5
	run -15 build/fixed
	assert_settled
	refuses "app.c.libs has ops, which has variants; name one, as ops-3" app.c.libs=ops
}

@test "an .arch or .min_arch that names an axis builds each variant for its own value" {
	use_fake_nvcc
	kernel k.cu
	kernel m.cu
	makefile 'KERNELS_FATBIN = k.cu' 'k.cu.variants = SMS=2 SM=75,90a' 'k.cu.arch = SM' \
		'KERNELS_STATIC = ops' 'ops.sources = m.cu' 'ops.variants = MIN=80,90' 'ops.arch = MIN'
	build
	assert_compiled 'fatbin k.cu '{'sm_75 compute_75',sm_90a} 'c m.cu '{'sm_80 compute_80','sm_90 compute_90'}
	assert_settled
	build ARCH='80-real 90-real' ops.arch= m.cu.min_arch=MIN
	assert_compiled 'c m.cu '{'sm_80 sm_90',sm_90}
	refuses "k.cu.arch has '2', which is not an arch" k.cu.arch=SMS
	refuses "ops.arch has 'SM', which is not an arch" ops.arch=SM
}

@test "an optional variant that does not compile or breaks its budget is skipped" {
	put k.cu 'static_assert(N != 3, "not three");' \
		'extern "C" __global__ void k(int *p) { __shared__ int s[N]; s[*p] = 1; *p = s[p[1]]; }'
	makefile 'KERNELS_CUBIN = k.cu' 'k.cu.variants = N=3,4,400' 'k.cu.optional = 1' 'k.cu.max_shared = 1K'
	build
	assert_equal "$(manifest k-3.cubin status) $(manifest k-4.cubin status) $(manifest k-400.cubin status)" "skipped built skipped"
	assert_regex "$(manifest k-400.cubin reason)" max_shared
	[[ ! -s build/k-400.cubin ]]
	assert_settled
	build k.cu.max_shared=2K
	assert_equal "$(manifest k-400.cubin status)" built
	build
	assert_equal "$(manifest k-400.cubin status)" skipped
	build_fails k.cu.variants=N=400 k.cu.optional=0
	build_fails k.cu.variants=N=4 k.cu.entries=other
}

@test "a program's variant is skipped whole, also when its budget is checked in the device link" {
	put p.cu 'extern "C" __global__ void k(int *p) { __shared__ int s[N]; s[*p] = 1; *p = s[p[1]]; }' 'int main() {}'
	makefile 'KERNELS_TEST = p.cu' 'p.cu.variants = N=4,400' 'p.cu.optional = 1' 'p.cu.max_shared = 1K' 'p.cu.rdc = 1'
	build kernels-test
	assert_line --regexp '^SKIP p-400: .*max_shared'
	assert_line "tests: 1 passed, 1 skipped, 0 failed"
	build kernels-test p.cu.max_shared=2K
	assert_line "tests: 2 passed, 0 skipped, 0 failed"
}

@test ".each_arch writes PTX for every arch, and compiles none twice" {
	use_fake_nvcc
	put k.cu 'arch __CUDA_ARCH__;'
	makefile 'KERNELS_PTX = k.cu' 'k.cu.each_arch = 1' 'KERNELS_EMBED = c'
	build ARCH='80 90a'
	assert_compiled "ptx k.cu compute_80" "ptx k.cu compute_90a"
	assert_outputs k.ptx k.compute_80.ptx k.compute_90a.ptx kernels_embed.{c,h}
	cmp build/k.ptx build/k.compute_80.ptx
	grep -q 'arch 900' build/k.compute_90a.ptx
	assert_equal "$(manifest k.ptx kind)" ptx
	cc -c build/kernels_embed.c
	assert_settled ARCH='80 90a'
	build ARCH='80 90a' k.cu.each_arch=0
	assert_outputs k.ptx kernels_embed.{c,h}
}

@test "!GLOB takes files out of one list, and KERNELS_EXCLUDE warns of what a library names" {
	use_fake_nvcc
	kernel src/a.cu && kernel src/old/c.cu && put src/host.cu 'int host;'
	makefile 'KERNELS_PTX = !src/host.cu src/**/*.cu !src/old' 'KERNELS_STATIC = a' 'a.sources = src/host.cu' \
		'src/old/c.cu.flags = -DOLD'
	build
	assert_outputs a.ptx liba.a
	refute_output --partial warning
	build KERNELS_PTX='src/*.cu src/old/*.cu !src/*.cc' KERNELS_EXCLUDE=src/host.cu
	assert_once "!src/*.cc takes nothing out of KERNELS_PTX"
	assert_once "a.sources names src/host.cu, but KERNELS_EXCLUDE takes it out of every list; to take it out of one list alone, write !src/host.cu there"
}

@test "the read-only variables work in flags, lists and settings, and cost nothing unless used" {
	use_fake_nvcc
	use_mock_driver 86
	put k.cu 'least LEAST, version VERSION;' && kernel hopper.cu
	makefile export 'KERNELS_FLAGS = -DLEAST=$(KERNELS_MIN_ARCH)' 'k.cu.flags = -DVERSION=$(KERNELS_CUDA_VERSION)' \
		'KERNELS_PTX = k.cu $(if $(filter sm_90a,$(KERNELS_ARCHS)),hopper.cu)' include \
		'show: ; @echo "$(KERNELS_ARCHS)|$(KERNELS_MIN_ARCH)|$(KERNELS_CUDA_VERSION)"'
	KERNELS_MIN_ARCH=1 build kernels ARCH='90a 75'
	assert_outputs k.ptx hopper.ptx
	grep -qF 'least 75, version 13.0;' build/k.ptx
	assert_settled kernels ARCH='90a 75'
	ARCH='' build show BUILD_DIR='a b'
	assert_output 'sm_86 compute_86|86|13.0'
	refuses "KERNELS_MIN_ARCH is read-only" kernels KERNELS_MIN_ARCH=80
	refuses "KERNELS_MIN_ARCH is not known before BUILD_DIR" 'BUILD_DIR=b$(KERNELS_MIN_ARCH)'

	rm -r build "$MOCK_LOG"
	makefile export 'KERNELS_PTX = k.cu' 'k.cu.arch = 80' 'k.cu.flags = -DVERSION=$(KERNELS_CUDA_VERSION)' \
		include 'other: ; @:'
	ARCH='' build other
	[[ ! -e $MOCK_LOG ]]
}
