#!/usr/bin/env bats
# One front end for several archs, and for several outputs, only where they see the same source.

load helper

setup() {
	enter_test_folder
	export ARCH="80-real 86-real 89-real"
	makefile 'KERNELS_FATBIN = k.cu'
}

# fronts_are "FRONT..." [LINE]...: for a source with those lines, the front of each arch in turn.
fronts_are() {
	kernel k.cu "${@:2}"
	build -B V=1
	assert_equal "$(grep -- ' -fatbin ' <<<"$output" | tail -n 1 | grep -o 'arch=compute_[0-9a-f]*' | cut -d_ -f2 | xargs)" "$1"
}

# The bytes of every kernel's code, for one arch.
machine_code() {
	cuobjdump -sass -arch "$2" "$1" | grep -E '^\s+(/\*|Function)'
}

@test "archs share a front end unless some test tells them apart" {
	use_fake_nvcc
	fronts_are "80 80 80" '#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 800 || __CUDA_ARCH__ < 900)' '#endif' \
		'// __CUDA_ARCH__' 'const char *s = "__CUDA_ARCH__";'
	fronts_are "80 80 89" '#if __CUDA_ARCH__ >= 890' '#endif'
	fronts_are "80 80 89" '#if 0' "#elif __CUDA_ARCH__ \\" ' > 860' '#endif'
	fronts_are "80 86 86" '#if __CUDA_ARCH__ <= 850' '#endif'
	fronts_are "80 86 89" '#if __CUDA_ARCH__ != 860' '#endif'
	fronts_are "80 86 86" 'int x = NV_IF_TARGET(NV_PROVIDES_SM_86, (1), (2));'
}

@test "any use that is not a plain comparison keeps every arch apart" {
	use_fake_nvcc
	fronts_are "80 86 89" 'int arch = __CUDA_ARCH__;'
	fronts_are "80 86 89" '#if __CUDA_ARCH__ >= 800 + 60' '#endif'
	fronts_are "80 86 89" '#if __CUDA_ARCH__ % 100 == 0' '#endif'
	fronts_are "80 86 89" '#define M(x) x + 60' '#if M(__CUDA_ARCH__ >= 800)' '#endif'
	fronts_are "80 86 89" 'int list[] = {__CUDA_ARCH_LIST__};'
	fronts_are "80 86 89" '#define CAT(a, b) a##b' 'int arch = CAT(__CUDA_, ARCH__);'
	NVCCFLAGS=-DA=__CUDA_ARCH__ fronts_are "80 86 89"
	KERNELS_SHARE_PTX=0 fronts_are "80 86 89"
}

@test "nothing is shared across families, with a suffix, or for PTX that is shipped" {
	use_fake_nvcc
	ARCH="75-real 80-real 90-real 90a-real 120-real 121-real" fronts_are "75 80 90 90a 120 120"
	ARCH="80 86 89" fronts_are "80 80 89 89"
}

@test "a test in a header that only a macro names is caught after the compile" {
	use_fake_nvcc
	put hidden.h '#if __CUDA_ARCH__ >= 860' 'int newer;' '#endif'
	fronts_are "80 86 89" '#define NAME "hidden.h"' '#include NAME'
	grep -q newer build/k.fatbin
}

@test "the toolkit's own headers count: cuda_fp8.h sets 8.9 apart, and CUB every arch" {
	fronts_are "80 80 89" '#include <cuda_bf16.h>' '#include <cuda_fp8.h>'
	kernel k.cu '#include <cub/warp/warp_reduce.cuh>'
	put stop '#!/bin/sh' 'exit 1'
	chmod +x stop
	build_fails V=1 KERNELS_LAUNCHER=./stop
	assert_output --partial "arch=compute_86,code=sm_86"
}

@test "shared or not, the machine code is plain nvcc's" {
	need_tool cuobjdump
	need_tool nvdisasm
	need_toolkit 13.0
	cp "$ROOT"/kernels/gemm/q8_0.cu k.cu
	export ARCH="80-real 89-real 120-real 121-real" KERNELS_FLAGS="-I$ROOT/kernels/gemm"
	build -j2 V=1 CUDA_HOME="$TOOLKIT"
	assert_output --partial "arch=compute_80,code=sm_89 --generate-code arch=compute_120,code=sm_120 --generate-code arch=compute_120,code=sm_121"
	for arch in sm_89 sm_121; do
		"$TOOLKIT/bin/nvcc" -O3 "$KERNELS_FLAGS" -arch=$arch -cubin k.cu -o plain.cubin
		(($(machine_code plain.cubin $arch | wc -l) > 100))
		assert_equal "$(machine_code build/k.fatbin $arch)" "$(machine_code plain.cubin $arch)"
	done
}

@test "a source wanted as PTX, cubins and fatbin goes through cicc once, with the same bytes" {
	kernel k.cu 'namespace { __device__ int hidden; }' 'static __global__ void local() { hidden++; }' 'void use() { local<<<1, 1>>>(); }'
	makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu'
	export ARCH="80-real 86-real"
	for flags in "" -lineinfo; do
		build -j2 V=1 NVCCFLAGS=$flags
		assert_equal "$(grep -c 'nvcc .* k\.cu ' <<<"$output")" 1
		build -j2 NVCCFLAGS=$flags KERNELS_LAUNCHER=env BUILD_DIR=apart
		cmp build/kernels.json apart/kernels.json
	done
}

@test "outputs that reused another's PTX follow an edit, and manage without it" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_CUBIN = k.cu'
	build -j3
	assert_equal "$(grep -c k.cu "$FAKE_LOG")" 1
	cp build/k.sm_86.cubin reused
	rm -r build/.kmk/kept build/k.sm_86.cubin
	build
	assert_compiled "cubin k.cu sm_86"
	cmp reused build/k.sm_86.cubin
	kernel k.cu '#if __CUDA_ARCH__ >= 890' 'int ada;' '#endif'
	build -j3
	assert_equal "$(grep -l ada build/*.cubin)" build/k.sm_89.cubin
	assert_settled
}
