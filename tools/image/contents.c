#include "image/contents.h"

#include <dlfcn.h>
#include <elf.h>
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

/* After a cubin's header come its section names, then its symbol names. Both start like this. */
#define PEEK_TABLE_START "\0.shstrtab\0.strtab"

enum { PEEK_STEP = 32 << 10, PEEK_LIMIT = 32 << 20, ZSTD_RESET_SESSION = 1 };

/* ZSTD_inBuffer and ZSTD_outBuffer. */
struct peek_cursor {
	const void *data;
	size_t size, position;
};

static struct peek_zstd {
	void *(*create)(void);
	size_t (*reset)(void *, int);
	size_t (*decode)(void *, struct peek_cursor *, struct peek_cursor *);
	size_t (*destroy)(void *);
} peek_zstd;

static bool peek_start(struct peek *peek)
{
	if (!peek->decoder) {
		void *library = dlopen("libzstd.so.1", RTLD_LAZY);

		peek_zstd.create = (void *(*)(void))dynamic_find(library, "ZSTD_createDCtx");
		peek_zstd.reset = (size_t(*)(void *, int))dynamic_find(library, "ZSTD_DCtx_reset");
		peek_zstd.decode =
			(size_t(*)(void *, struct peek_cursor *, struct peek_cursor *))dynamic_find(
				library, "ZSTD_decompressStream");
		peek_zstd.destroy = (size_t(*)(void *))dynamic_find(library, "ZSTD_freeDCtx");
		if (peek_zstd.create && peek_zstd.reset && peek_zstd.decode && peek_zstd.destroy)
			peek->decoder = peek_zstd.create();
	}
	peek->head.size = 0;
	return peek->decoder && peek_zstd.reset(peek->decoder, ZSTD_RESET_SESSION) == 0;
}

/* The table of section names; empty if the cubin is not laid out as usual. */
static struct span peek_names(struct peek *peek, struct span stored)
{
	const size_t start = sizeof(Elf64_Ehdr), mark = sizeof(PEEK_TABLE_START);
	struct peek_cursor from = {stored.data, stored.size, 0};
	char block[PEEK_STEP];

	for (size_t searched = start + mark; peek->head.size < PEEK_LIMIT;
	     searched = peek->head.size - mark) {
		struct peek_cursor to = {block, sizeof(block), 0};

		peek_zstd.decode(peek->decoder, &to, &from);
		buffer_add_bytes(&peek->head, block, to.position);
		struct span head = {(const unsigned char *)peek->head.data, peek->head.size};
		if (!to.position || head.size < start + 2 * mark ||
		    span_u16(head, offsetof(Elf64_Ehdr, e_shstrndx)) != 1 ||
		    memcmp(head.data + start, PEEK_TABLE_START, mark) != 0)
			break;
		const unsigned char *end =
			memmem(head.data + searched, head.size - searched, PEEK_TABLE_START, mark);
		if (end)
			return (struct span){head.data + start, (size_t)(end - head.data) - start};
	}
	return (struct span){0};
}

bool peek_may_hold(struct peek *peek, const struct image *image, name_test *test,
                   const void *context)
{
	if (image->kind != IMAGE_CUBIN || image->codec != CODEC_ZSTD || image->grouped ||
	    !peek_start(peek))
		return true;
	struct span names = peek_names(peek, image->stored);
	const char *table = (const char *)names.data;
	bool any = false;

	for (size_t at = 0; at < names.size; at += strlen(table + at) + 1) {
		const char *symbol = after_prefix(table + at, ".text.");

		if (symbol && test(symbol, context))
			return true;
		any |= symbol != NULL;
	}
	return !any;
}

void peek_finish(struct peek *peek)
{
	if (peek->decoder)
		peek_zstd.destroy(peek->decoder);
	buffer_free(&peek->head);
	*peek = (struct peek){0};
}
