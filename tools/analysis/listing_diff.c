#include "analysis/listing_diff.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

/* Myers' "An O(ND) Difference Algorithm" (1986), in rounds that bound time and memory. */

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

/* How far before its CALL a return address may be loaded. */
enum { LISTING_CALL_REACH = 64 };

static size_t listing_word_size(const char *text)
{
	size_t size = 0;

	while (isalnum((unsigned char)text[size]) || (text[size] && strchr("_$%", text[size])))
		size++;
	return size;
}

/* R12, UR4, P0 or B1 in machine code, and %r12 in PTX. */
static bool listing_is_register(const char *word, size_t size)
{
	size_t letters = *word == '%' ? 1 + strspn(word + 1, "bfhprsdx")
	                              : (*word == 'U') + strspn(word + (*word == 'U'), "RPB");

	return letters && letters < size && strspn(word + letters, "0123456789") == size - letters;
}

/* A call's return address is a plain number, which a MOV shortly before it loads. */
static bool listing_is_return_address(const struct listing *listing, size_t index, long number)
{
	if (!strstr(listing->lines[index].text, "MOV"))
		return false;
	for (size_t i = index + 1; i + 1 < listing->count && i < index + LISTING_CALL_REACH; i++) {
		size_t next = i + 1;

		if (!strstr(listing->lines[i].text, "CALL"))
			continue;
		while (next + 1 < listing->count && listing_is_label(&listing->lines[next]))
			next++;
		if (listing->lines[next].address == number)
			return true;
	}
	return false;
}

static uint64_t listing_hash_word(uint64_t hash, const struct listing *listing, size_t index,
                                  const char *word, size_t size)
{
	const char *text = listing->lines[index].text,
		   *own = after_prefix(word + (*word == '$'), listing->symbol);

	if (starts_with(word, "0x") &&
	    (strstr(text, "BRX") ||
	     listing_is_return_address(listing, index, strtol(word, NULL, 16))))
		return hash;
	if (starts_with(word, "L_x_") || starts_with(word, "$L__"))
		return hash;
	/* Names in a kernel start with its own, and ptxas numbers its helpers. Neither counts. */
	size_t lead = own && own <= word + size           ? (size_t)(own - word)
	              : starts_with(word, "$__internal_") ? 1 + strcspn(word + 1, "$")
	                                                  : 0;
	lead = lead < size ? lead : size;
	if (size - lead < strlen("_GLOBAL__N"))
		return hash_bytes(hash, word + lead, size - lead);
	char *name = copy_span(word + lead, size - lead), *stable = kernel_unhashed_symbol(name);

	hash = hash_text(hash, stable);
	free(name);
	free(stable);
	return hash;
}

static struct sequence listing_keys(const struct listing *listing, bool with_registers)
{
	uint64_t *keys = allocate(listing->count * sizeof(*keys));

	for (size_t i = 0; i < listing->count; i++) {
		for (const char *at = listing->lines[i].text; *at;) {
			size_t size = listing_word_size(at);

			/* .reuse is a hint that follows from the neighbours' registers. */
			if (!with_registers && starts_with(at, ".reuse"))
				size = strlen(".reuse");
			else if (!size)
				keys[i] = hash_bytes(keys[i], at, size = 1);
			else if (!with_registers && listing_is_register(at, size))
				keys[i] = hash_bytes(keys[i], at, strcspn(at, "0123456789"));
			else
				keys[i] = listing_hash_word(keys[i], listing, i, at, size);
			at += size;
		}
	}
	return (struct sequence){keys, listing->count};
}

static size_t *listing_align(const struct listing *old, const struct listing *new,
                             bool with_registers)
{
	struct sequence before = listing_keys(old, with_registers),
			after = listing_keys(new, with_registers);
	size_t *pairs = align_sequences(before, after);

	free((void *)before.items);
	free((void *)after.items);
	return pairs;
}

static void listing_add_row(struct listing_diff *diff, char mark, const struct listing_line *line)
{
	diff->rows[diff->count++] = (struct listing_row){mark, line};
	diff->removed += mark == '-' && !listing_is_label(line);
	diff->added += mark == '+' && !listing_is_label(line);
}

/* Among neighbours that differ only in registers, pairs those that are exactly the same. */
static void listing_prefer_equals(size_t *pairs, struct sequence before, struct sequence after)
{
	for (size_t i = after.count, taken = before.count, next = after.count; i--;) {
		size_t old = pairs[i];

		if (old == UNALIGNED)
			continue;
		for (size_t j = old; j < taken && before.items[pairs[i]] != after.items[i]; j++)
			pairs[i] = before.items[j] == after.items[i] ? j : old;
		taken = pairs[i];
		size_t partner = i;
		while (partner < next && after.items[partner] != before.items[taken])
			partner++;
		partner = partner < next ? partner : i;
		pairs[i] = UNALIGNED;
		pairs[next = partner] = taken;
	}
}

static struct listing_diff listing_merge(const struct listing *old, const struct listing *new,
                                         bool with_registers)
{
	struct listing_diff diff = {
		.rows = allocate((old->count + new->count) * sizeof(*diff.rows))};
	struct sequence before = listing_keys(old, true), after = listing_keys(new, true);
	size_t *pairs = listing_align(old, new, with_registers), from = 0, to = 0;

	listing_prefer_equals(pairs, before, after);
	for (size_t i = 0; i <= new->count; i++) {
		if (i < new->count && pairs[i] == UNALIGNED)
			continue;
		while (from < (i < new->count ? pairs[i] : old->count))
			listing_add_row(&diff, '-', &old->lines[from++]);
		while (to < i)
			listing_add_row(&diff, '+', &new->lines[to++]);
		if (i == new->count)
			break;
		diff.renamed += before.items[from++] != after.items[to];
		listing_add_row(&diff, ' ', &new->lines[to++]);
	}
	free((void *)before.items);
	free((void *)after.items);
	free(pairs);
	return diff;
}

struct listing_diff listing_compare(const struct listing *old, const struct listing *new,
                                    bool exact)
{
	struct listing_diff diff = listing_merge(old, new, exact);

	if (diff.removed || diff.added || !diff.renamed)
		return diff;
	free(diff.rows);
	return listing_merge(old, new, true);
}

size_t listing_borrow_positions(struct listing *listing, const struct listing *donor)
{
	size_t *pairs = listing_align(donor, listing, false), strangers = 0;

	for (size_t i = 0; i < listing->count; i++) {
		struct listing_line *line = &listing->lines[i];

		if (pairs[i] == UNALIGNED) {
			strangers += !listing_is_label(line);
			continue;
		}
		line->file = donor->lines[pairs[i]].file;
		line->number = donor->lines[pairs[i]].number;
	}
	free(pairs);
	return strangers;
}
