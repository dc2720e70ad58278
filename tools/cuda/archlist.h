/* Lists of archs, as people and other build tools spell them. */
#ifndef KMK_CUDA_ARCHLIST_H
#define KMK_CUDA_ARCHLIST_H

#include "cuda/arch.h"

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
