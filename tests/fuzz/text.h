/*
 * For the parsers of text. They leave their memory to the exit, and some remember what they have
 * read. So after each run, all that it allocated is freed and the tools' variables are zeroed.
 */
#ifndef KMK_FUZZ_TEXT_H
#define KMK_FUZZ_TEXT_H

#include <sanitizer/allocator_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/dynamic.h"
#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each target defines it. The text is its own to change. */
static void fuzz_text(char *text);

/* tests/fuzz/run gives the tools' .bss this name, and the linker marks its ends. */
extern char __start_tools_bss[], __stop_tools_bss[];

/* A folder of this process's own. */
static char *scratch;
static const volatile void *blocks[1 << 22];
static size_t block_count;
static _Thread_local bool tracking;

static void note_block(const volatile void *block, size_t size)
{
	(void)size;
	if (tracking && block_count < sizeof(blocks) / sizeof(*blocks))
		blocks[block_count++] = block;
}

static void forget_block(const volatile void *block)
{
	for (size_t i = block_count; tracking && i--;) {
		if (blocks[i] == block) {
			blocks[i] = blocks[--block_count];
			return;
		}
	}
}

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

static inline void require_same(const struct list *a, const struct list *b)
{
	require(a->count == b->count);
	for (size_t i = 0; i < a->count; i++)
		require(equal(a->items[i], b->items[i]));
}

/* For a parser that takes a path: writes the text to a file, and returns the path. */
static inline char *scratch_file(const char *name, const char *text)
{
	char *path = path_join(scratch, name);

	require(make_folders(path_folder(path)) && file_write(path, text, strlen(text)));
	return path;
}

static void start_once(void)
{
	scratch = format("%s/kmk-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	require(mkdtemp(scratch));
	/* What the loader allocates for the demangler must outlive the run. */
	free(demangle("_Z1kv"));
	__sanitizer_install_malloc_and_free_hooks(note_block, forget_block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!scratch)
		start_once();
	tracking = true;
	fuzz_text(copy_span((const char *)data, strnlen((const char *)data, size)));
	tracking = false;
	while (block_count)
		free((void *)blocks[--block_count]);
	/* ASan would stop memset at the gaps that it keeps between variables. */
	explicit_bzero(__start_tools_bss, (size_t)(__stop_tools_bss - __start_tools_bss));
	return 0;
}

#endif
