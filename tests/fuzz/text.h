/*
 * For the parsers of text. They leave their memory to the exit, so all that a run allocates is
 * freed after it.
 */
#ifndef KMK_FUZZ_TEXT_H
#define KMK_FUZZ_TEXT_H

#include <sanitizer/allocator_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each target defines it. The text is its own to change. */
static void fuzz_text(char *text);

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int hooked;

	if (!hooked)
		hooked = __sanitizer_install_malloc_and_free_hooks(note_block, forget_block);
	tracking = true;
	fuzz_text(copy_span((const char *)data, strnlen((const char *)data, size)));
	tracking = false;
	while (block_count)
		free((void *)blocks[--block_count]);
	return 0;
}

#endif
