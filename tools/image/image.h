/*
 * One piece of device code, and what it says about its kernels. The readers of this folder take
 * bytes and print nothing. Each returns NULL, or a constant sentence with the cause and
 * the fix. The caller names the file.
 */
#ifndef KMK_IMAGE_IMAGE_H
#define KMK_IMAGE_IMAGE_H

#include "image/span.h"

#define UNKNOWN (-1L)
#define IMAGE_SIZE_LIMIT ((uint64_t)1 << 30)
#define IMAGE_TOO_LARGE                                                                            \
	"an image claims to unpack to more than the limit of 1 GB; if it is really that large, "   \
	"split its source, or read it with cuobjdump"

enum { CONSTANT_BANKS = 18 };

struct param {
	int offset; /* or UNKNOWN */
	int size;
	int align; /* 0 in a cubin, which does not say */
};

/* A kernel or a device function. */
struct kernel {
	char *name;
	long registers, stack, frame, spills, shared, local, barriers; /* each may be UNKNOWN */
	long code_size;                 /* bytes of machine code, with padding; UNKNOWN in PTX */
	long instructions;              /* without the NOPs that pad the end; or UNKNOWN */
	uint32_t banks[CONSTANT_BANKS]; /* bytes of constant memory */
	/* The bytes of the unpacked image that exist for it alone: code, tables and their names. */
	uint64_t footprint;
	uint64_t code_hash; /* of its machine code or PTX, if the image `hashes_code`; else 0 */
	size_t place;       /* in a cubin, the index of its symbol; in PTX, where its text starts */
	/* What the source asked for; 0 if nothing. */
	int max_threads, min_blocks, max_registers, max_cluster, block[3], cluster[3];
	int virtual_resources; /* tensor memory that a block takes at its start */
	struct param *params;
	size_t param_count;
};

enum image_kind { IMAGE_CUBIN, IMAGE_PTX, IMAGE_LTO, IMAGE_OTHER };
enum image_codec { CODEC_NONE, CODEC_LZ4, CODEC_ZSTD };

struct image {
	/* From headers alone. */
	enum image_kind kind;
	enum image_codec codec;
	int sm;      /* major * 10 + minor */
	char suffix; /* '\0', 'f' or 'a' */
	bool debug;
	bool relocatable;
	int isa;            /* of PTX: major * 10 + minor; else 0 */
	size_t container;   /* images with one number are alternatives: the driver picks one */
	struct span member; /* the name of the archive member that holds it */
	struct span stored;
	uint64_t size; /* unpacked */
	/* If compressed with others, `stored` is all of them, and unpacks to `pack_size`. */
	bool grouped;
	uint64_t pack_size, pack_offset;
	uint64_t stored_size; /* its share of `stored` */
	uint64_t footprint;   /* the same with its headers and padding */

	bool hashes_code; /* set by whoever wants that of image_read */

	/* Filled in by image_read (image/contents.h). */
	char toolkit[16]; /* "13.0.88", "12.4" or "" */
	long global;      /* bytes of __device__ variables, or UNKNOWN */
	uint32_t banks[CONSTANT_BANKS];
	struct kernel *kernels, *functions;
	size_t kernel_count, function_count;
	char *unresolved; /* a device function that this PTX calls and nothing defines, or NULL */
};

typedef void image_visitor(const struct image *image, void *context);

/* An uncompressed image that is exactly these bytes. */
struct image image_plain(enum image_kind kind, struct span bytes);
/* The kernels and then the device functions, as one series. */
size_t image_function_count(const struct image *image);
const struct kernel *image_function(const struct image *image, size_t index);
/* Appends a kernel or device function of which nothing is known. It owns `name`. */
struct kernel *image_add(struct image *image, bool is_kernel, char *name);
/* Sets `toolkit` from text such as "release 13.0, V13.0.88". */
void image_find_toolkit(struct image *image, struct span text);
/* Frees what image_read added. The image can then be read again. */
void image_free(struct image *image);

#endif
