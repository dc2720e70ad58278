/* Myers' "An O(ND) Difference Algorithm" (1986), in rounds that bound time and memory. */
#include "base/align.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/memory.h"

enum { ALIGN_ROUND_EDITS = 1024 };

/* A point is (x, y): so many items of old and of new are used up. Its diagonal is x - y. */
struct align_round {
	struct sequence old, new;
	long *furthest; /* x, for each number of edits and each diagonal; -1 if out of reach */
};

static long *align_cell(const struct align_round *round, long edits, long diagonal)
{
	return &round->furthest[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

/* The x just after the last edit on the best way to a diagonal, and the diagonal that it left. */
static long align_step(const struct align_round *round, long edits, long diagonal, long *from)
{
	long added = diagonal < edits ? *align_cell(round, edits - 1, diagonal + 1) : -1;
	long removed = diagonal > -edits ? *align_cell(round, edits - 1, diagonal - 1) : -1;

	added = added - diagonal > (long)round->new.count ? -1 : added;
	removed = removed < 0 || removed == (long)round->old.count ? -1 : removed + 1;
	*from = added >= removed ? diagonal + 1 : diagonal - 1;
	return added >= removed ? added : removed;
}

/* Tries more and more edits. Returns how many, and the diagonal that got furthest. */
static long align_search(const struct align_round *round, long *best)
{
	long width = (long)round->old.count, height = (long)round->new.count, from;

	for (long edits = 0;; edits++) {
		long most = -1;

		for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
			long x = edits ? align_step(round, edits, diagonal, &from) : 0;

			while (x >= 0 && x < width && x - diagonal < height &&
			       round->old.items[x] == round->new.items[x - diagonal])
				x++;
			*align_cell(round, edits, diagonal) = x;
			if (x >= 0 && 2 * x - diagonal > most) {
				most = 2 * x - diagonal;
				*best = diagonal;
			}
		}
		if (most == width + height || edits == ALIGN_ROUND_EDITS)
			return edits;
	}
}

size_t *align_sequences(struct sequence old, struct sequence new)
{
	size_t *pairs = allocate(new.count * sizeof(*pairs)), old_done = 0, new_done = 0;
	size_t rows = (old.count + new.count < ALIGN_ROUND_EDITS ? old.count + new.count
	                                                         : ALIGN_ROUND_EDITS) +
	              1;
	long *furthest = allocate(rows * (rows + 1) / 2 * sizeof(*furthest));

	for (size_t i = 0; i < new.count; i++)
		pairs[i] = UNALIGNED;
	while (old_done < old.count && new_done < new.count) {
		struct align_round round = {{old.items + old_done, old.count - old_done},
		                            {new.items + new_done, new.count - new_done},
		                            furthest};
		long last = 0, edits = align_search(&round, &last),
		     end = *align_cell(&round, edits, last);

		for (long diagonal = last, from = 0; edits >= 0; edits--, diagonal = from) {
			long x = edits ? align_step(&round, edits, diagonal, &from) : 0;

			for (; x < *align_cell(&round, edits, diagonal); x++)
				pairs[new_done + (size_t)(x - diagonal)] = old_done + (size_t)x;
		}
		old_done += (size_t)end;
		new_done += (size_t)(end - last);
	}
	free(furthest);
	return pairs;
}
