/* A file named by the user or made by the build, and the images in it. */
#ifndef KMK_ANALYSIS_INPUT_H
#define KMK_ANALYSIS_INPUT_H

#include "base/file.h"
#include "cuda/arch.h"
#include "cuda/limits.h"
#include "image/container.h"

struct input {
	const char *path;
	enum container_format format;
	struct image *images;
	size_t count;
	struct mapping mapping;
};

/* The next four return NULL, or what is wrong. The phrase does not name the file. */

/* Maps the file and lists its images, without reading their kernels. */
const char *input_open(const char *path, enum container_scope scope, struct input *input);
/* The same for an input whose path and mapping are set, and that is otherwise zero. */
const char *input_list(struct input *input, enum container_scope scope);
/* Reads the kernels of the images that are listed, on several threads if that pays. */
const char *input_read(struct input *input);
/* input_open with SCOPE_FINAL, then input_read. */
const char *input_load(const char *path, struct input *input);
/*
 * Takes the relocatable copy of the toolkit's device runtime off the list of a linked file. It is
 * known by its cubins for archs that the link did not ask for.
 */
void input_drop_runtime(struct input *input);
/* As input_load, with each kernel's `code_hash`. */
const char *input_load_hashed(const char *path, struct input *input);
/* Takes the images of every other kind off the list, before they are read. */
void input_keep_kind(struct input *input, enum image_kind kind);
/* Frees the images and unmaps the file. Safe after a failed input_open. */
void input_close(struct input *input);

/* The images of one container are neighbours. This is the index after the last of them. */
size_t input_container_end(const struct input *input, size_t index);
/* The whole file. */
struct span input_bytes(const struct input *input);
/* cubin, ptx, fatbin, object, archive, shared or executable. */
const char *input_format_name(enum container_format format);

/* cubin, ptx, lto or other. */
const char *image_kind_name(enum image_kind kind);
/* lz4, zstd or NULL. */
const char *image_codec_name(enum image_codec codec);
/* The name of its archive member, allocated, or NULL. */
char *image_member(const struct image *image);
/* Its arch: `real` for a cubin, `ptx` for PTX, and neither for other kinds. */
struct arch image_arch(const struct image *image);
/* sm_90a, compute_90 or lto_90, allocated. */
char *image_arch_name(const struct image *image);

/* "0:8 8:4", the offset and size of each parameter, or "none". Allocated. */
char *kernel_layout(const struct kernel *kernel);
/* The bytes in all the constant banks of a kernel or an image. */
long constant_size(const uint32_t *banks);
/*
 * The kernel's occupancy on the chip that the image was built for. With 0 threads the block is the
 * one that the kernel requires, else its launch bound, else 256 threads. As with the driver's
 * answer, a block larger than the bound is not refused.
 */
struct occupancy kernel_occupancy(const struct image *image, const struct kernel *kernel,
                                  int threads, long dynamic_shared);

#endif
