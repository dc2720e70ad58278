/*
 * Which archs a source can tell apart, judged from its text.
 *
 * If every test of __CUDA_ARCH__ in the files that one arch includes has the same result for
 * another arch, then the other takes the same branches, includes the same files, and sees the
 * same text. Only tests that are plainly comparisons count as known; any other use tells all
 * archs apart.
 */
#ifndef KMK_COMPILER_ARCH_USE_H
#define KMK_COMPILER_ARCH_USE_H

#include "base/list.h"

enum { ARCH_NUMBERS = 256 };

struct arch_use {
	bool opaque;             /* the value itself may reach the code */
	bool lists;              /* __CUDA_ARCH_LIST__ may */
	bool step[ARCH_NUMBERS]; /* step[n]: some test differs between n - 1 and n */
};

/* `code` has no comments. */
void arch_use_scan(struct arch_use *use, const char *code);
void arch_use_of_files(struct arch_use *use, const struct list *files);
bool arch_use_separates(const struct arch_use *use, int low, int high);

#endif
