#!/usr/bin/env bats
# kernels-compdb, read by the real clangd.

load ../helper

clangd_accepts() {
	need_tool clangd
	need_toolkit "$1"
	put inc/scale.h '#define SCALE (FACTOR * 2)'
	put vendor/lanes.h '#define LANES 32'
	put packaged/width.h '#define WIDTH PACKAGED'
	put other/deep/warp.cuh '#pragma once' '#include <lanes.h>' '#include <width.h>' \
		'#if __CUDACC_VER_MAJOR__ < 12' '#error too old' '#endif' \
		'__device__ inline void stream(float4 *p) { __stcs(p, __ldcs(p + threadIdx.x % LANES + WIDTH)); }' \
		'__device__ inline int sum(int n) { return __reduce_add_sync(~0u, __ldg(&n)); }'
	put src/k.cu '#include <cuda_fp16.h>' '#include "scale.h"' '#include "../other/deep/warp.cuh"' \
		'#include <cooperative_groups.h>' '__global__ void group() { cooperative_groups::this_grid().sync(); }' \
		'__global__ void k(half *p) { __shared__ float s[32]; s[threadIdx.x] = __expf(SCALE);' \
		'__syncthreads(); atomicAdd(s, __shfl_xor_sync(~0u, s[0], 1)); *p = __float2half(s[0]); }' \
		'void launch(half *p) { k<<<1, 32>>>(p); }'
	put src/c.c '#include <cuda_runtime_api.h>' '#include "scale.h"' 'int class = SCALE + cudaSuccess;'
	put src/cxx.cpp '#include "scale.h"' 'template <int N> int n = N;' 'int m = n<SCALE + HOST>;'
	put src/wrong.cu '__global__ void wrong() { undeclared(); }'
	makefile 'KERNELS_SHARED = k' 'k.sources = src/*' 'k.rdc = 1' 'k.host_flags = -isystem vendor' \
		'CPPFLAGS = -I packaged -DPACKAGED=4' \
		'KERNELS_FLAGS = -Iinc -DFACTOR=3 --use_fast_math -Xptxas -v' 'src/cxx.cpp.host_flags = -DHOST=1'
	build kernels-compdb CUDA_HOME="$TOOLKIT" ARCH='80 90a'
	assert_jobs
	assert_equal "$(jq length build/compile_commands.json)" 8
	for source in src/{k.cu,c.c,cxx.cpp} other/deep/warp.cuh; do
		run -0 clangd --check="$source"
		assert_output --partial 'Compile command from CDB'
	done
	run ! clangd --check=src/wrong.cu
	assert_output --partial "undeclared identifier 'undeclared'"
}

@test "clangd reads CUDA, C and C++ files, and still sees a mistake, under CUDA 13.0" {
	clangd_accepts 13.0
}

@test "clangd reads them with conda's CUDA 12.4 too" {
	clangd_accepts 12.4
}

@test "a flag's text is kept whole, and kernels-clean removes the file" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu' "KERNELS_FLAGS = '-DTEXT=\"a, b\\n\"' -std=c++20"
	build kernels-compdb
	run jq -r '.[0].arguments[]' build/compile_commands.json
	assert_line '-DTEXT="a, b\n"'
	assert_line -std=c++20
	build kernels-clean
	assert [ ! -e build ]
}
