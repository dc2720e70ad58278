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

/* Lists of archs, as people and other build tools spell them. */

enum arch_grammar {
	GRAMMAR_OWN,   /* a bare arch is machine code; an unmarked list gains PTX */
	GRAMMAR_CMAKE, /* CUDAARCHS: a bare arch is machine code and PTX */
	GRAMMAR_TORCH, /* TORCH_CUDA_ARCH_LIST: a bare arch is machine code; has family names */
};

struct arch_list {
	struct archs archs;
	bool native, all, all_major; /* words that the caller expands */
	bool wants_ptx;              /* for the highest plain arch, once they are expanded */
};

/* Returns the first word that is no arch, or NULL. */
const char *arch_list_parse(const char *text, enum arch_grammar grammar, struct arch_list *list);
/* Whether the text is a processor's name, as conda and Kbuild put in ARCH. */
bool is_cpu_name(const char *text);

/* Gives PTX to the highest arch without a suffix, so that later GPUs can run the code. */
void archs_add_top_ptx(struct archs *set);
/* What is left of the set by the rules of .min_arch. */
struct archs archs_from(const struct archs *set, struct arch least);
/* The first CUDA release that builds for it, such as "12.8", or NULL if that is not known. */
const char *arch_first_release(struct arch arch);
/* The fix, if ptxas's error is about an instruction that needs an arch such as sm_90a; or NULL. */
const char *arch_suffix_advice(const char *error);

#endif
