/* Loads the embedded PTX through the driver API, and launches one kernel. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels_embed.h"

enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76, WEIGHTS = 32, FP16_HALF = 0x3800 };

/* Opened at run time, so that the program starts on a machine with no driver. */
static void *driver;

static void *driver_function(const char *name)
{
	void *function = dlsym(driver, name);

	if (!function) {
		fprintf(stderr, "the driver has no %s\n", name);
		exit(1);
	}
	return function;
}

static void check(const char *name, int status)
{
	if (status) {
		fprintf(stderr, "%s returned %d\n", name, status);
		exit(1);
	}
}

#define CALL(name, parameters, ...)                                                                \
	check(#name, ((int(*) parameters)driver_function(#name))(__VA_ARGS__))

static uint64_t upload(const void *bytes, size_t size)
{
	uint64_t pointer;

	CALL(cuMemAlloc_v2, (uint64_t *, size_t), &pointer, size);
	CALL(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), pointer, bytes, size);
	return pointer;
}

/* NULL if there is no image for this GPU. */
static void *load(const char *name, int major, int minor)
{
	const struct kernels_image *image = kernels_find(name, major, minor);
	void *module, *kernel;

	if (!image) {
		printf("%s: %s\n", name,
		       kernels_skipped(name) ? kernels_skipped(name) : "not for this GPU");
		return NULL;
	}
	CALL(cuModuleLoadData, (void **, const void *), &module, image->data);
	CALL(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, name);
	printf("%s: loaded %s on %d.%d\n", name, image->file, major, minor);
	return kernel;
}

/* 32 weights of 3 * 0.5, each times 2. */
static float run_gemv(void *kernel)
{
	struct {
		uint16_t scale;
		int8_t quants[WEIGHTS];
	} block = {.scale = FP16_HALF};
	float x[WEIGHTS], y = 0;
	int n = 1, k = WEIGHTS;

	memset(block.quants, 3, WEIGHTS);
	for (int i = 0; i < WEIGHTS; i++)
		x[i] = 2;

	uint64_t on_gpu[] = {upload(&y, sizeof(y)), upload(&block, sizeof(block)),
	                     upload(x, sizeof(x))};
	void *arguments[] = {&on_gpu[0], &on_gpu[1], &on_gpu[2], &n, &k};
	CALL(cuLaunchKernel,
	     (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
	      void **, void **),
	     kernel, 1, 1, 1, WEIGHTS, 1, 1, 0, NULL, arguments, NULL);
	CALL(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), &y, on_gpu[0], sizeof(y));
	return y;
}

int main(void)
{
	const struct kernels_image *image;
	int major, minor;
	void *context;

	for (size_t i = 0; (image = kernels_at(i)); i++)
		printf("%s: %s\n", image->file, image->skipped ? image->skipped : image->archs);
	driver = dlopen("libcuda.so.1", RTLD_NOW);
	if (!driver || ((int (*)(unsigned))driver_function("cuInit"))(0)) {
		puts("no GPU, so nothing was loaded");
		return 0;
	}
	CALL(cuDeviceGetAttribute, (int *, int, int), &major, ATTRIBUTE_MAJOR, 0);
	CALL(cuDeviceGetAttribute, (int *, int, int), &minor, ATTRIBUTE_MINOR, 0);
	CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
	CALL(cuCtxSetCurrent, (void *), context);

	load("wgmma_f16", major, minor);
	void *gemv = load("gemv_q8_0", major, minor);
	if (!gemv)
		return 1;
	float y = run_gemv(gemv);
	printf("y = %g, and 96 is right\n", y);
	return y != 96;
}
