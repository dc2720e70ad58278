#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

static void *memory_or_exit(void *memory)
{
	if (!memory) {
		fputs("kmk: error: out of memory\n", stderr);
		exit(2); /* as die() would, which itself needs memory */
	}
	return memory;
}

void *allocate(size_t size)
{
	return memory_or_exit(calloc(1, size ? size : 1));
}

void *reallocate(void *memory, size_t size)
{
	return memory_or_exit(realloc(memory, size ? size : 1));
}

void *grow(void *items, size_t count, size_t item_size)
{
	/* The capacity is implied: 4, then each power of two. */
	if (count == 0)
		return reallocate(items, 4 * item_size);
	if (count >= 4 && (count & (count - 1)) == 0)
		return reallocate(items, 2 * count * item_size);
	return items;
}
