/* The difference between two listings, without what moves whenever anything does. */
#ifndef KMK_ANALYSIS_LISTING_DIFF_H
#define KMK_ANALYSIS_LISTING_DIFF_H

#include <stddef.h>
#include <stdint.h>

#include "analysis/listing.h"

/* Which items two sequences have in common, as diff finds it for lines. */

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

struct listing_row {
	char mark; /* '-' only in the old listing, '+' only in the new, ' ' in both */
	const struct listing_line *line;
};

struct listing_diff {
	struct listing_row *rows;
	size_t count;
	size_t removed, added; /* instructions */
	size_t renamed;        /* instructions that count as equal, though their registers differ */
};

/*
 * Addresses, the numbers of labels and the hashes in names never count. Registers count with
 * `exact`, or if nothing else differs. The rows are allocated, and point into the listings.
 */
struct listing_diff listing_compare(const struct listing *old, const struct listing *new,
                                    bool exact);
/* Gives each line the source place of its equal in `donor`. Returns how many have no equal. */
size_t listing_borrow_positions(struct listing *listing, const struct listing *donor);

#endif
