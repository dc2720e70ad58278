#!/usr/bin/env bats
# One run of cicc for several archs, and for several outputs, only where it would read the same.

load ../helper

setup() {
	enter_test_folder
	export ARCH="80-real 86-real"
	kernel k.cu
	makefile 'KERNELS_FATBIN = k.cu'
}

@test "a fatbin, its cubins and the PTX take one run of cicc, and are plain nvcc's" {
	kernel k.cu 'namespace { __device__ int hidden; }' 'static __global__ void local() { hidden++; }' \
		'void use() { local<<<1, 1>>>(); }'
	makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu'
	export ARCH="80-real 86"
	build -j2 V=2
	assert_equal "$(steps_run)" "cicc ptxas ptxas"
	assert_as_nvcc
}

@test "archs that see different code are kept apart, however the source tells them apart" {
	printf '/* \0 */\n#if X >= 860\n#define N 2\n#else\n#define N 1\n#endif\n' >k.cu
	echo '__global__ void k(int *p) { *p = N; }' >>k.cu
	makefile 'KERNELS_OBJECT = k.cu' 'CPPFLAGS = -DX=__CUDA_ARCH__'
	build -j2 V=2
	assert_equal "$(steps_run)" "cicc cicc cudafe++ host ptxas ptxas"
	assert_as_nvcc
}

@test "archs whose texts differ still share where their IR is equal" {
	put k.cu '#if __CUDA_ARCH__ >= 860' '__device__ inline int newer() { return 1; }' '#endif' \
		'extern "C" __global__ void slow(float *p) {' '#pragma unroll' 'for (int i = 0; i < 50; i++) *p = sinf(p[i]); }'
	build V=2
	assert_equal "$(steps_run)" "cicc front-end front-end ptxas ptxas"
	assert_as_nvcc
}

@test "PTX for 9.0 and later, which nvcc has ptxas check, is also made by steps" {
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu'
	export ARCH=90-virtual
	build V=2
	refute_output --partial "plain nvcc call"
	assert_equal "$(steps_run | grep -o cicc)" cicc
	assert_as_nvcc
}

@test "a new arch is compiled alone, and nothing is shared across families or when that is turned off" {
	build
	build V=2 ARCH="80-real 86-real 90-real"
	assert_equal "$(steps_run)" "cicc ptxas"
	build V=2 KERNELS_SHARE_PTX=0 BUILD_DIR=apart
	assert_equal "$(steps_run)" "cicc cicc ptxas ptxas"
}

@test "nothing is shared where the code asks cicc for its arch, under any spelling" {
	put a.cu 'extern "C" __device__ int __nvvm_reflect(const char *);' '__global__ void k(int *p) { *p = __nvvm_reflect("__CUDA_ARCH"); }'
	put b.cu '#define JOIN(a, b) a##b' 'extern "C" __device__ int JOIN(__nvvm_, reflect)(const char *);' \
		'__global__ void k(int *p) { *p = JOIN(__nvvm_, reflect)("__CUDA" "_ARCH"); }'
	put c.cu '#include "a.cu"'
	makefile 'KERNELS_CUBIN = a.cu' 'KERNELS_FATBIN = b.cu c.cu' 'c.cu.arch = 86-real 89-real'
	build
	assert_as_nvcc
}
