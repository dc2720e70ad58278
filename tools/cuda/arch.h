/* One GPU architecture, and sorted sets of them. */
#ifndef KMK_CUDA_ARCH_H
#define KMK_CUDA_ARCH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"

struct arch {
	int number;  /* major * 10 + minor */
	char suffix; /* '\0', 'f' or 'a' */
	bool real;   /* machine code: sm_NN */
	bool ptx;    /* PTX: compute_NN */
};

/* Sorted by number, then plain, f, a. A zeroed set is empty. */
struct archs {
	struct arch *items;
	size_t count;
};

/* Reads sm_89, 89, 8.9, sm_90a, 12.0f or compute_80, in any case. Sets `real` or `ptx`. */
bool arch_parse(const char *word, struct arch *arch);
/* "90a" after the prefix, which is "sm_", "compute_" or "". */
char *arch_name(const char *prefix, struct arch arch);
/* Negative, 0 or positive, in the order of a set. `real` and `ptx` do not count. */
int arch_compare(struct arch a, struct arch b);

/* An arch that is there already gains the new one's `real` and `ptx`. */
void archs_add(struct archs *set, struct arch arch);
/* The item with that number and suffix, or NULL. */
const struct arch *archs_find(const struct archs *set, struct arch arch);
/* sm_NN for each real arch, then compute_NN for each with PTX. */
struct list archs_names(const struct archs *set);

#endif
