/* The .variants key: axes of macro values, and their combinations. */
#ifndef KMK_CONFIG_VARIANTS_H
#define KMK_CONFIG_VARIANTS_H

#include "base/list.h"

/* For one setting, and for one source in all the variants of its binary. */
enum { MOST_VARIANTS = 1024 };

struct variants {
	struct axis {
		const char *macro; /* NULL if each value names a macro */
		struct list values;
	} * axes;
	size_t axis_count;
	size_t count; /* of combinations */
};

/* One combination. */
struct variant {
	size_t index;
	const char *suffix;  /* for names, as "-16-float"; "" where there are no variants */
	const char *label;   /* for people, as "TILE=16 T=float"; NULL where there are none */
	struct list choices; /* the label's words */
	struct list defines; /* those of them that are not "none" */
};

/* Returns what is wrong, to follow the variable's name; or NULL. */
const char *variants_parse(const char *text, struct variants *variants);
/* `variants` may be NULL, which stands for one combination that defines nothing. */
size_t variants_count(const struct variants *variants);
/* The last axis changes fastest. */
struct variant variant_at(const struct variants *variants, size_t index);
/* Finds the combination that makes the same choice as `other` on every axis. */
bool variant_like(const struct variants *variants, const struct variant *other, size_t *index);
bool is_macro_name(const char *name);

#endif
