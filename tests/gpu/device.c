/* The driver is opened at run time, so that the tests build and skip on a machine without one. */
#include "device.h"
#include "check.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_SIZE = 4096, GUARD_BYTE = 0xff };
enum { ERROR_STUB_LIBRARY = 34, ERROR_NO_DEVICE = 100 };
enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

static struct {
	int (*init)(unsigned flags);
	int (*error_string)(int status, const char **text);
	int (*get_device)(int *device, int ordinal);
	int (*get_attribute)(int *value, int attribute, int device);
	int (*retain_context)(void **context, int device);
	int (*set_context)(void *context);
	int (*synchronize)(void);
	int (*allocate)(void **buffer, size_t size);
	int (*fill)(void *buffer, unsigned char byte, size_t size);
	int (*upload)(void *buffer, const void *host, size_t size);
	int (*download)(void *host, const void *buffer, size_t size);
	int (*load_module)(void **module, const char *path);
	int (*get_function)(void **function, void *module, const char *name);
	int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
	              unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
	              void *stream, void **params, void **extra);
} driver;

static int device;

static void require(int status, const char *what)
{
	const char *reason = "unknown error";

	if (status == 0)
		return;
	driver.error_string(status, &reason);
	fprintf(stderr, "%s: CUDA error %d: %s\n", what, status, reason ? reason : "unknown error");
	exit(EXIT_FAILURE);
}

static void bind_function(void *library, const char *name, void *slot)
{
	void *function = dlsym(library, name);

	if (!function) {
		fprintf(stderr, "libcuda.so.1 has no %s; update the driver\n", name);
		exit(EXIT_FAILURE);
	}
	memcpy(slot, &function, sizeof(function));
}

static void bind_driver(void *library)
{
	bind_function(library, "cuInit", &driver.init);
	bind_function(library, "cuGetErrorString", &driver.error_string);
	bind_function(library, "cuDeviceGet", &driver.get_device);
	bind_function(library, "cuDeviceGetAttribute", &driver.get_attribute);
	bind_function(library, "cuDevicePrimaryCtxRetain", &driver.retain_context);
	bind_function(library, "cuCtxSetCurrent", &driver.set_context);
	bind_function(library, "cuCtxSynchronize", &driver.synchronize);
	bind_function(library, "cuMemAlloc_v2", &driver.allocate);
	bind_function(library, "cuMemsetD8_v2", &driver.fill);
	bind_function(library, "cuMemcpyHtoD_v2", &driver.upload);
	bind_function(library, "cuMemcpyDtoH_v2", &driver.download);
	bind_function(library, "cuModuleLoad", &driver.load_module);
	bind_function(library, "cuModuleGetFunction", &driver.get_function);
	bind_function(library, "cuLaunchKernel", &driver.launch);
}

bool device_open(const char *test)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	void *context;

	if (!library) {
		check_skip(test, "no GPU: the NVIDIA driver is not installed");
		return false;
	}
	bind_driver(library);
	int status = driver.init(0);
	if (status == ERROR_NO_DEVICE || status == ERROR_STUB_LIBRARY) {
		check_skip(test, "no GPU is visible");
		return false;
	}
	require(status, "starting the driver");
	require(driver.get_device(&device, 0), "finding the GPU");
	/* The libraries' runtime uses the primary context too, so they can be handed our buffers.
	 */
	require(driver.retain_context(&context, device), "opening the GPU");
	require(driver.set_context(context), "opening the GPU");
	return true;
}

int device_capability(void)
{
	int major, minor;

	require(driver.get_attribute(&major, ATTRIBUTE_MAJOR, device), "reading the capability");
	require(driver.get_attribute(&minor, ATTRIBUTE_MINOR, device), "reading the capability");
	return major * 10 + minor;
}

void *device_buffer(const void *content, size_t size)
{
	void *buffer;

	require(driver.allocate(&buffer, size + GUARD_SIZE), "allocating");
	require(driver.fill(buffer, GUARD_BYTE, size + GUARD_SIZE), "filling");
	if (content)
		require(driver.upload(buffer, content, size), "copying to the GPU");
	return buffer;
}

void *device_read(const void *buffer, size_t size)
{
	unsigned char *content = check_allocate(size + GUARD_SIZE, 1);

	require(driver.synchronize(), "running the kernel");
	require(driver.download(content, buffer, size + GUARD_SIZE), "copying from the GPU");
	for (size_t i = size; i < size + GUARD_SIZE; i++) {
		if (content[i] != GUARD_BYTE) {
			fprintf(stderr, "a kernel wrote byte %zu of a buffer of %zu\n", i, size);
			exit(EXIT_FAILURE);
		}
	}
	return content;
}

void device_launch(const char *image, const char *name, struct extent grid, struct extent block,
                   void **params)
{
	const char *folder = getenv("KERNELS_DIR");
	char path[4096];
	void *module, *kernel;

	snprintf(path, sizeof(path), "%s/%s", folder ? folder : "build", image);
	require(driver.load_module(&module, path), path);
	require(driver.get_function(&kernel, module, name), name);
	require(driver.launch(kernel, grid.x, grid.y, 1, block.x, block.y, 1, 0, NULL, params,
	                      NULL),
	        name);
}
