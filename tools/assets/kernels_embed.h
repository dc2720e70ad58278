/* Written by kernels.mk. Compile kernels_embed.c into the program. */
#ifndef KERNELS_EMBED_H
#define KERNELS_EMBED_H

#include <stddef.h>

/* For two sets of images in one program, compile each with its own -DKERNELS_PREFIX=x_. */
#ifdef KERNELS_PREFIX
#define KERNELS_PASTE_(a, b) a##b
#define KERNELS_JOIN_(a, b) KERNELS_PASTE_(a, b)
#define kernels_find KERNELS_JOIN_(KERNELS_PREFIX, kernels_find)
#define kernels_file KERNELS_JOIN_(KERNELS_PREFIX, kernels_file)
#define kernels_skipped KERNELS_JOIN_(KERNELS_PREFIX, kernels_skipped)
#define kernels_at KERNELS_JOIN_(KERNELS_PREFIX, kernels_at)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Members may be added at the end. */
struct kernels_image {
	const char *name;          /* "gemv" */
	const char *file;          /* "gemv.sm_89.cubin" */
	const char *kind;          /* "cubin", "ptx" or "fatbin" */
	const char *archs;         /* "sm_89 compute_89" */
	const char *skipped;       /* why there is no data, or NULL */
	const unsigned char *data; /* for cuModuleLoadData: aligned, and followed by a NUL */
	size_t size;               /* without that NUL */
};

/* The best image of that name for a compute capability, or NULL if none runs on it. */
const struct kernels_image *kernels_find(const char *name, int major, int minor);
/* The image with that file name, even a skipped one, or NULL. */
const struct kernels_image *kernels_file(const char *file);
/* Why an image of that name was skipped, or NULL if none was. */
const char *kernels_skipped(const char *name);
/* The images in order of file name, then NULL. */
const struct kernels_image *kernels_at(size_t index);

#ifdef __cplusplus
}
#endif

/* @IMAGES@ */

#endif
