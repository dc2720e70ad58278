/* Which items two sequences have in common, as diff finds it for lines. */
#ifndef KMK_BASE_ALIGN_H
#define KMK_BASE_ALIGN_H

#include <stddef.h>
#include <stdint.h>

#define UNALIGNED SIZE_MAX

struct sequence {
	const uint64_t *items;
	size_t count;
};

/*
 * For each item of `new`, the index of its equal in `old`, or UNALIGNED; allocated. The indices
 * rise. As many are paired as can be, unless the two differ in more than a thousand items.
 */
size_t *align_sequences(struct sequence old, struct sequence new);

#endif
