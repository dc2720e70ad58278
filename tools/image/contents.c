#include "image/contents.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "base/memory.h"
#include "image/cubin.h"
#include "image/ptx.h"

typedef size_t (*zstd_decoder)(void *, size_t, const void *, size_t);
typedef int (*lz4_decoder)(const char *, char *, int, int);

static const char image_undecodable[] =
	"a compressed image is damaged: it does not unpack to the size in its header" GET_IT_AGAIN;

static const char *image_unzstd(struct span from, unsigned char *to, size_t size)
{
	static _Thread_local zstd_decoder decode;

	if (!decode)
		decode = (zstd_decoder)dynamic_find(dlopen("libzstd.so.1", RTLD_LAZY),
		                                    "ZSTD_decompress");
	if (!decode)
		return "an image is compressed with zstd, and libzstd.so.1 is missing; install "
		       "your system's zstd library";
	return decode(to, size, from.data, from.size) == size ? NULL : image_undecodable;
}

static const char *image_unlz4(struct span from, unsigned char *to, size_t size)
{
	static _Thread_local lz4_decoder decode;

	if (!decode)
		decode = (lz4_decoder)dynamic_find(dlopen("liblz4.so.1", RTLD_LAZY),
		                                   "LZ4_decompress_safe");
	if (!decode)
		return "an image is compressed with LZ4, and liblz4.so.1 is missing; install your "
		       "system's LZ4 library";
	int made = decode((const char *)from.data, (char *)to, (int)from.size, (int)size);
	return made == (int)size ? NULL : image_undecodable;
}

const char *image_unpack(const struct image *image, struct scratch *scratch, struct span *bytes)
{
	*bytes = image->stored;
	if (!image->codec)
		return NULL;
	if (image->pack_size > IMAGE_SIZE_LIMIT || image->stored.size > IMAGE_SIZE_LIMIT)
		return IMAGE_TOO_LARGE;
	if (!scratch->data || scratch->size < image->pack_size) {
		free(scratch->data);
		*scratch = (struct scratch){reallocate(NULL, image->pack_size), image->pack_size,
		                            NULL};
	}
	if (scratch->source != image->stored.data) {
		const char *problem = (image->codec == CODEC_ZSTD ? image_unzstd : image_unlz4)(
			image->stored, scratch->data, image->pack_size);

		scratch->source = problem ? NULL : image->stored.data;
		if (problem)
			return problem;
	}
	*bytes = (struct span){scratch->data + image->pack_offset, image->size};
	return NULL;
}

const char *image_read(struct image *image, struct scratch *scratch)
{
	struct span bytes;

	image->global = UNKNOWN;
	if (image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX)
		return NULL;
	const char *problem = image_unpack(image, scratch, &bytes);
	if (problem)
		return problem;
	return image->kind == IMAGE_CUBIN ? cubin_read(bytes, image) : ptx_read(bytes, image);
}
