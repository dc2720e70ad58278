#include "device.h"
#include "check.h"
#include "kernels_bindings.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { GUARD_SIZE = 4096, GUARD_BYTE = 0xff };

static void require(cudaError_t status, const char *what)
{
	if (status == cudaSuccess)
		return;
	fprintf(stderr, "%s: CUDA error %d: %s\n", what, status, cudaGetErrorString(status));
	exit(EXIT_FAILURE);
}

bool device_open(const char *test)
{
	int driver = 0;
	cudaError_t status = cudaSetDevice(0);

	cudaDriverGetVersion(&driver);
	if (!driver || status == cudaErrorNoDevice || status == cudaErrorStubLibrary) {
		check_skip(test, driver ? "no GPU is visible"
		                        : "no GPU: the NVIDIA driver is not installed");
		return false;
	}
	require(status, "opening the GPU");
	return true;
}

int device_capability(void)
{
	struct cudaDeviceProp gpu;

	require(cudaGetDeviceProperties(&gpu, 0), "reading the capability");
	return gpu.major * 10 + gpu.minor;
}

void *device_buffer(const void *content, size_t size)
{
	void *buffer;

	require(cudaMalloc(&buffer, size + GUARD_SIZE), "allocating");
	require(cudaMemset(buffer, GUARD_BYTE, size + GUARD_SIZE), "filling");
	if (content)
		require(cudaMemcpy(buffer, content, size, cudaMemcpyDefault), "copying to the GPU");
	return buffer;
}

void *device_read(const void *buffer, size_t size)
{
	unsigned char *content = check_allocate(size + GUARD_SIZE, 1);

	require(cudaDeviceSynchronize(), "running the kernel");
	require(cudaMemcpy(content, buffer, size + GUARD_SIZE, cudaMemcpyDefault),
	        "copying from the GPU");
	for (size_t i = size; i < size + GUARD_SIZE; i++) {
		if (content[i] != GUARD_BYTE) {
			fprintf(stderr, "a kernel wrote byte %zu of a buffer of %zu\n", i, size);
			exit(EXIT_FAILURE);
		}
	}
	return content;
}

void device_launched(int status)
{
	if (status == 0)
		return;
	fprintf(stderr, "%s\n", kernels_error());
	exit(EXIT_FAILURE);
}
