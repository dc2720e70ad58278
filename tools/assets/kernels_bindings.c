/* Written by kernels.mk. The assembler reads the images themselves. */
#include "kernels_bindings.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
/* @BYTES@ */
static const struct kernels_row_ {
	const char *name, *file, *kind, *archs, *skipped;
	const unsigned char *data;
	size_t size;
} kernels_images[] = {
	/* @IMAGES@ */
	{NULL, NULL, NULL, NULL, NULL, NULL, 0},
};

/* The GPUs that each image runs on, best image first. */
static const struct kernels_choice_ {
	const struct kernels_row_ *image;
	int first, last;
} kernels_offers[] = {
	/* @OFFERS@ */
	{NULL, 0, 0},
};
/* clang-format on */

/* From cuda.h. */
enum {
	STATUS_OUT_OF_MEMORY = 2,
	STATUS_NO_DEVICE = 100,
	STATUS_NO_BINARY_FOR_GPU = 209,
	STATUS_NOT_FOUND = 500,
	STATUS_NOT_SUPPORTED = 801,
	DEVICE_MAJOR = 75,
	DEVICE_MINOR = 76,
	FUNCTION_MAX_THREADS = 0,
	FUNCTION_MAX_DYNAMIC_SHARED = 8,
	FUNCTION_LARGE_CLUSTERS = 14,
	LAUNCH_COOPERATIVE = 2,
	LAUNCH_CLUSTER = 4,
	PORTABLE_CLUSTER = 8,
};

struct kernels_attribute_ {
	unsigned id, padding, value[16];
};

struct kernels_config_ {
	unsigned grid[3], block[3], shared;
	void *stream;
	struct kernels_attribute_ *attributes;
	unsigned attribute_count;
};

/* A kernel on one GPU. Its limits only rise, and under the lock. */
struct kernels_loaded_ {
	struct kernels_loaded_ *next;
	void *handle;
	int device;
	unsigned shared;
	bool large_clusters;
};

struct kernels_kernel_ {
	const char *image, *name, *symbol;
	struct kernels_loaded_ *loaded;
};

static struct {
	int (*init)(unsigned flags);
	int (*error_string)(int status, const char **text);
	int (*device_attribute)(int *value, int attribute, int device);
	int (*current_device)(int *device);
	int (*stream_context)(void *stream, void **context);
	int (*primary_context)(void **context, int device);
	int (*set_context)(void *context);
	int (*load)(void **library, const void *code, void *, void *, unsigned, void *, void *,
	            unsigned);
	int (*find)(void **kernel, void *library, const char *symbol);
	int (*attribute)(int *value, int attribute, void *kernel, int device);
	int (*set_attribute)(int attribute, int value, void *kernel, int device);
	int (*launch)(const struct kernels_config_ *, void *kernel, const void **arguments,
	              void **);
} kernels_driver_;

static pthread_mutex_t kernels_lock_ = PTHREAD_MUTEX_INITIALIZER;
static void *kernels_libraries_[sizeof(kernels_images) / sizeof(kernels_images[0])];
static __thread char kernels_message_[1400];

/* A shared library keeps to its own kernels, whatever else the program has loaded. */
#define KERNELS_OWN_ __attribute__((visibility("protected")))

KERNELS_OWN_ const char *kernels_error(void)
{
	return kernels_message_;
}

/* Sets the message. A status of the driver's own comes as it is, and one of ours negated. */
__attribute__((cold, format(printf, 3, 4))) static int
kernels_fail_(const struct kernels_kernel_ *kernel, int status, const char *pattern, ...)
{
	const char *text = NULL;
	char reason[1100];
	va_list values;

	va_start(values, pattern);
	vsnprintf(reason, sizeof(reason), pattern, values);
	va_end(values);
	if (status > 0)
		kernels_driver_.error_string(status, &text);
	snprintf(kernels_message_, sizeof(kernels_message_), "%.80s.%.80s: %s%s%.100s",
	         kernel->image, kernel->name, reason, text ? ": " : "", text ? text : "");
	return abs(status);
}

static bool kernels_bind_(void *library, const char *name, void *slot)
{
	void *function = dlsym(library, name);

	memcpy(slot, &function, sizeof(function));
	return function != NULL;
}

static int kernels_open_(const struct kernels_kernel_ *kernel)
{
	static bool opened;
	void *library = opened ? NULL : dlopen("libcuda.so.1", RTLD_NOW);
	int status;

	if (opened)
		return 0;
	if (!library)
		return kernels_fail_(kernel, -STATUS_NO_DEVICE, "there is no NVIDIA driver: %s",
		                     dlerror());
	if (!(kernels_bind_(library, "cuInit", &kernels_driver_.init) &&
	      kernels_bind_(library, "cuGetErrorString", &kernels_driver_.error_string) &&
	      kernels_bind_(library, "cuDeviceGetAttribute", &kernels_driver_.device_attribute) &&
	      kernels_bind_(library, "cuCtxGetDevice", &kernels_driver_.current_device) &&
	      kernels_bind_(library, "cuStreamGetCtx", &kernels_driver_.stream_context) &&
	      kernels_bind_(library, "cuDevicePrimaryCtxRetain",
	                    &kernels_driver_.primary_context) &&
	      kernels_bind_(library, "cuCtxSetCurrent", &kernels_driver_.set_context) &&
	      kernels_bind_(library, "cuLibraryLoadData", &kernels_driver_.load) &&
	      kernels_bind_(library, "cuLibraryGetKernel", &kernels_driver_.find) &&
	      kernels_bind_(library, "cuKernelGetAttribute", &kernels_driver_.attribute) &&
	      kernels_bind_(library, "cuKernelSetAttribute", &kernels_driver_.set_attribute) &&
	      kernels_bind_(library, "cuLaunchKernelEx", &kernels_driver_.launch)))
		return kernels_fail_(kernel, -STATUS_NOT_SUPPORTED,
		                     "the driver is older than CUDA 12.0; update it");
	status = kernels_driver_.init(0);
	opened = status == 0;
	return opened ? 0 : kernels_fail_(kernel, status, "the driver did not start");
}

/* A thread without a context gets its stream's, or else the first GPU's, as under the runtime. */
static int kernels_device_(void *stream, int *device)
{
	void *context = NULL;
	int status = 0;

	if (kernels_driver_.current_device(device) == 0)
		return 0;
	if (!stream || kernels_driver_.stream_context(stream, &context) != 0)
		status = kernels_driver_.primary_context(&context, 0);
	status = status ? status : kernels_driver_.set_context(context);
	return status ? status : kernels_driver_.current_device(device);
}

/* The best image for a compute capability, or for any if that is 0. Else NULL, with a message. */
static const struct kernels_row_ *kernels_choose_(const struct kernels_kernel_ *kernel, int gpu)
{
	const struct kernels_row_ *image = kernels_images;
	const struct kernels_choice_ *offer = kernels_offers;

	for (; offer->image; offer++)
		if ((!gpu || (offer->first <= gpu && gpu <= offer->last)) &&
		    strcmp(offer->image->name, kernel->image) == 0)
			return offer->image;
	while (image->file && !(image->skipped && strcmp(image->name, kernel->image) == 0))
		image++;
	if (image->skipped)
		kernels_fail_(kernel, 0, "its source was skipped: %s", image->skipped);
	else
		kernels_fail_(kernel, 0, "no image runs on this GPU; build with %d in ARCH", gpu);
	return NULL;
}

static int kernels_load_(struct kernels_kernel_ *kernel, int device)
{
	const struct kernels_row_ *image;
	struct kernels_loaded_ *loaded;
	int major = 0, minor = 0, shared = 0, status = 0;
	void **library, *handle = NULL;

	kernels_driver_.device_attribute(&major, DEVICE_MAJOR, device);
	kernels_driver_.device_attribute(&minor, DEVICE_MINOR, device);
	image = kernels_choose_(kernel, major * 10 + minor);
	if (!image)
		return STATUS_NO_BINARY_FOR_GPU;
	library = &kernels_libraries_[image - kernels_images];
	if (!*library)
		status = kernels_driver_.load(library, image->data, NULL, NULL, 0, NULL, NULL, 0);
	status = status ? status : kernels_driver_.find(&handle, *library, kernel->symbol);
	if (!status)
		status = kernels_driver_.attribute(&shared, FUNCTION_MAX_DYNAMIC_SHARED, handle,
		                                   device);
	if (status == STATUS_NOT_FOUND)
		return kernels_fail_(kernel, -status, "%s, which is for %s, lacks this kernel",
		                     image->file, image->archs);
	if (status)
		return kernels_fail_(kernel, status, "%s did not load", image->file);
	loaded = (struct kernels_loaded_ *)calloc(1, sizeof(*loaded));
	if (!loaded)
		return kernels_fail_(kernel, STATUS_OUT_OF_MEMORY, "%s did not load", image->file);
	loaded->next = kernel->loaded;
	loaded->handle = handle;
	loaded->device = device;
	loaded->shared = (unsigned)shared;
	__atomic_store_n(&kernel->loaded, loaded, __ATOMIC_RELEASE);
	return 0;
}

static struct kernels_loaded_ *kernels_on_(struct kernels_loaded_ *loaded, int device)
{
	while (loaded && loaded->device != device)
		loaded = loaded->next;
	return loaded;
}

/* Loads the kernel for this thread's GPU, and opts in to what this launch needs. */
static int kernels_prepare_(struct kernels_kernel_ *kernel, const struct kernels_launch *at,
                            bool large_cluster, struct kernels_loaded_ **result)
{
	struct kernels_loaded_ *loaded;
	int device = 0;
	int status = kernels_choose_(kernel, 0) ? kernels_open_(kernel) : STATUS_NO_BINARY_FOR_GPU;

	if (status)
		return status;
	status = kernels_device_(at->stream, &device);
	if (status)
		return kernels_fail_(kernel, status, "this thread has no GPU");
	status = kernels_on_(kernel->loaded, device) ? 0 : kernels_load_(kernel, device);
	*result = loaded = kernels_on_(kernel->loaded, device);
	if (status || !loaded)
		return status;
	if (at->shared > loaded->shared) {
		status = kernels_driver_.set_attribute(FUNCTION_MAX_DYNAMIC_SHARED, (int)at->shared,
		                                       loaded->handle, device);
		if (status)
			return kernels_fail_(kernel, status,
			                     "this GPU cannot give it %u bytes of shared memory",
			                     at->shared);
		__atomic_store_n(&loaded->shared, at->shared, __ATOMIC_RELEASE);
	}
	/* If the GPU has no such clusters, the launch says so. */
	if (large_cluster && !loaded->large_clusters) {
		kernels_driver_.set_attribute(FUNCTION_LARGE_CLUSTERS, 1, loaded->handle, device);
		__atomic_store_n(&loaded->large_clusters, true, __ATOMIC_RELEASE);
	}
	return 0;
}

static int kernels_refused_(const struct kernels_kernel_ *kernel,
                            const struct kernels_loaded_ *loaded,
                            const struct kernels_config_ *config, int status)
{
	const unsigned *grid = config->grid, *block = config->block;
	int most = 0;

	kernels_driver_.attribute(&most, FUNCTION_MAX_THREADS, loaded->handle, loaded->device);
	if (most && (double)block[0] * block[1] * block[2] > most)
		return kernels_fail_(kernel, status,
		                     "a block of %u x %u x %u exceeds its limit of %d threads",
		                     block[0], block[1], block[2], most);
	return kernels_fail_(kernel, status, "%u x %u x %u blocks of %u x %u x %u did not launch",
	                     grid[0], grid[1], grid[2], block[0], block[1], block[2]);
}

__attribute__((unused)) static int kernels_run_(struct kernels_kernel_ *kernel,
                                                const struct kernels_launch *at,
                                                const void **arguments)
{
	struct kernels_loaded_ *loaded = __atomic_load_n(&kernel->loaded, __ATOMIC_ACQUIRE);
	struct kernels_attribute_ attributes[2] = {{LAUNCH_CLUSTER, 0, {0}},
	                                           {LAUNCH_COOPERATIVE, 0, {1}}};
	bool clustered = at->cluster[0] || at->cluster[1] || at->cluster[2];
	struct kernels_config_ config;
	unsigned cluster = 1;
	int device = 0, status = 0;

	for (int i = 0; i < 3; i++) {
		config.grid[i] = at->grid[i] ? at->grid[i] : 1;
		config.block[i] = at->block[i] ? at->block[i] : 1;
		cluster *= attributes[0].value[i] = at->cluster[i] ? at->cluster[i] : 1;
	}
	config.shared = at->shared;
	config.stream = at->stream;
	config.attributes = attributes + !clustered;
	config.attribute_count = (unsigned)clustered + at->cooperative;
	loaded = loaded && kernels_driver_.current_device(&device) == 0
	                 ? kernels_on_(loaded, device)
	                 : NULL;
	if (!loaded || at->shared > __atomic_load_n(&loaded->shared, __ATOMIC_ACQUIRE) ||
	    (cluster > PORTABLE_CLUSTER &&
	     !__atomic_load_n(&loaded->large_clusters, __ATOMIC_ACQUIRE))) {
		pthread_mutex_lock(&kernels_lock_);
		status = kernels_prepare_(kernel, at, cluster > PORTABLE_CLUSTER, &loaded);
		pthread_mutex_unlock(&kernels_lock_);
	}
	if (status || !loaded)
		return status;
	status = kernels_driver_.launch(&config, loaded->handle, arguments, NULL);
	return status ? kernels_refused_(kernel, loaded, &config, status) : 0;
}

/* clang-format off */
/* @FUNCTIONS@ */
