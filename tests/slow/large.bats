#!/usr/bin/env bats
# Inputs past the limits of their formats' ordinary fields.

load ../helper

@test "recursion is found in a cubin with more sections than a symbol can number" {
	put r.cu '__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }' \
		'extern "C" __global__ void recursive(int *p) { *p = fib(*p); }'
	nvcc -arch=sm_80 -ptx r.cu
	printf '.visible .entry k%s() { ret; }\n' {1..22000} >>r.ptx
	nvcc -arch=sm_80 -cubin r.ptx
	readelf -SW r.cubin | grep -F .symtab_shndx
	run -0 jq -c '[.files[0].images[0].kernels[] | select(.stack != 0) | .name, .stack]' <(kmk inspect --json r.cubin)
	assert_output '["recursive",null]'
}
