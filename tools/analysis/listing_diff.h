/* The difference between two listings, without what moves whenever anything does. */
#ifndef KMK_ANALYSIS_LISTING_DIFF_H
#define KMK_ANALYSIS_LISTING_DIFF_H

#include "analysis/listing.h"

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
size_t listing_borrow_places(struct listing *listing, const struct listing *donor);

#endif
