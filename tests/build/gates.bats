#!/usr/bin/env bats
# .entries and the budgets, checked before an output gets its name.

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	put k.cu 'extern "C" __global__ void tile(float *p, int i) {' \
		'__shared__ float s[1000]; float local[512];' \
		'for (int j = 0; j < 512; j++) local[j] = p[j];' \
		'local[i / 2] = 1; s[threadIdx.x] = local[i]; __syncthreads(); *p = s[i]; }' \
		'__global__ void scale(float *p) { *p *= 2; }'
	makefile 'KERNELS_FATBIN = k.cu'
}

@test 'a kernel without extern "C" fails .entries, with its mangled name and the fix' {
	build k.cu.entries=tile
	build_fails k.cu.entries="tile scale"
	assert_line --regexp 'error: k: .*_Z5scalePf.*extern "C"'
	assert_outputs
	assert_equal "$(manifest k.fatbin status)" failed
}

@test "a budget failure gives kernel, arch, value and limit, and a new limit needs no compile" {
	export ARCH="80 90"
	build_fails k.cu.max_shared=3999
	assert_line --regexp "error: k: .*tile.*sm_80.*4000.*3999"
	assert_line --regexp "error: k: .*tile.*sm_90.*4000.*3999"
	assert_outputs
	build_fails k.cu.max_shared=4000 k.cu.max_stack=2047
	assert_jobs "CHECK k"
	assert_line --regexp "tile.*2048.*2047"
	build k.cu.max_shared=4K k.cu.max_stack=2048 k.cu.max_spills=0
	assert_jobs "CHECK k"
	assert_outputs k.fatbin
	assert_settled k.cu.max_shared=4K k.cu.max_stack=2048 k.cu.max_spills=0
}

@test "registers in PTX are measured by assembling it" {
	makefile 'KERNELS_PTX = k.cu'
	build_fails k.cu.max_regs=9
	assert_line --regexp "error: k: .*tile.*sm_80.*registers.* 9"
	build k.cu.max_regs=255
	refute_output --partial warning
}

@test "spills before CUDA 12.8 are reported as unchecked on every build" {
	need_toolkit 12.4
	export CUDA_HOME=$TOOLKIT
	build k.cu.max_spills=0
	assert_line --regexp "warning: k: .*spill"
	assert_settled k.cu.max_spills=0
	assert_line --regexp "warning: k: .*spill"
}

@test "in an rdc library, each source's budget is checked on the linked code" {
	put callee.cu '__device__ float pick(float *p, int i) { float a[50]; for (int j = 0; j < 50; j++) a[j] = p[j]; return a[i]; }'
	put caller.cu '__device__ float pick(float *, int);' 'extern "C" __global__ void caller(float *p, int i) { *p = pick(p, i); }'
	makefile 'KERNELS_STATIC = k' 'k.sources = *.cu' 'k.rdc = 1' 'k.entries = tile caller'
	build_fails -j2 caller.cu.max_stack=100
	assert_line --regexp "error: k: caller.cu: .*caller.*100"
	refute_output --regexp "error: .*tile"
	assert_outputs
	build caller.cu.max_stack=2047
	assert_jobs "CHECK k" "STATIC libk.a"
}

@test "checks read compressed images, and a toolkit without --compress-mode says so" {
	export ARCH="80 90 100" KERNELS_FLAGS=--compress-mode=size
	need_toolkit 13.0
	build_fails -j2 CUDA_HOME="$TOOLKIT" k.cu.entries=tile k.cu.max_shared=10
	assert_equal "$(grep -c 'error: k: .*tile.*4000' <<<"$output")" 3
	need_toolkit 12.4
	refuses "has no --compress-mode" CUDA_HOME="$TOOLKIT" ARCH="75 80 90"
}

@test ".max_glibc names the symbols that need more, and a new limit links nothing" {
	use_fake_nvcc
	put new.c '#define _GNU_SOURCE' '#include <unistd.h>' 'int id(void) { return gettid() + getpid(); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = new.c' 'a.max_glibc = 2.30'
	build
	build_fails a.max_glibc=2.28
	assert_jobs 'CHECK liba.so'
	assert_line --partial 'than .max_glibc = 2.28 allows, for gettid@GLIBC_2.30;'
	refuses "a.max_glibc is '28'; write a release, such as 2.28" a.max_glibc=28
	makefile 'KERNELS_STATIC = a' 'a.sources = new.c' 'a.max_glibc = 2.30'
	refuses 'a.max_glibc needs a linked file'
}

@test ".max_instructions is a budget, to the instruction" {
	build
	count=$(kmk inspect --json build/k.fatbin --arch sm_80 --kernel tile | jq '.files[0].images[0].kernels[0].instructions')
	build_fails k.cu.max_instructions=$((count - 1))
	assert_line --regexp "error: k: the kernel tile on sm_80 uses $count instructions, and .max_instructions is $((count - 1))"
	build k.cu.max_instructions="$count"
}

@test "PTX that calls an undefined function gets a warning on every build, and fails a strict one" {
	cp "$FIXTURES/images/external.cu" .
	makefile 'KERNELS_PTX = external.cu' 'external.cu.flags = -DELSEWHERE'
	build
	assert_line --regexp 'warning: external: its PTX calls elsewhere\(float\), which it does not define'
	assert_settled
	assert_once 'calls elsewhere'
	build_fails KERNELS_STRICT=1
	assert_jobs 'CHECK external'
	assert_line --regexp 'error: external: its PTX calls elsewhere'
	build KERNELS_STRICT=1 'external.cu.flags=-DELSEWHERE -rdc=true'
	refute_output --partial warning
}

@test "a budget holds for images that were compressed together, and never passes on an unknown kind" {
	need_toolkit 13.5
	local targets=(-gencode 'arch=compute_80,code=[sm_80,sm_86]')
	put small.cu '__global__ void k(float *p) { *p *= 2; }'
	"$TOOLKIT/bin/nvcc" -fatbin --concat "${targets[@]}" small.cu -o made.fatbin
	use_fake_nvcc
	# shellcheck disable=SC2016 # the dollar is the hook's
	fake_hook 'exec cp made.fatbin "$output"'
	build_fails k.cu.max_regs=2
	assert_line --regexp 'on sm_86 uses [0-9]+ registers'
	printf '\x77\x77' | dd of=made.fatbin bs=1 seek=16 conv=notrunc status=none
	rm -r build
	build_fails k.cu.max_regs=255
	assert_output --partial 'an image of a kind that this kernels.mk cannot read'
}
