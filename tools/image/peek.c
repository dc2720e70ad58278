#include "image/peek.h"

#include <dlfcn.h>
#include <elf.h>

#include "base/dynamic.h"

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
