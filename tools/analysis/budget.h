/* Each kernel's resources against the limits that a project has set. */
#ifndef KMK_ANALYSIS_BUDGET_H
#define KMK_ANALYSIS_BUDGET_H

#include "analysis/verdict.h"

#define NO_LIMIT (-1L)

struct budget {
	long regs, stack, shared, spills, instructions; /* for each kernel, or NO_LIMIT */
};

/* Whether it sets any limit. */
bool budget_limits(const struct budget *budget);
/*
 * Checks every kernel of every image. PTX with machine code beside it is passed over. With
 * `kernels_of`, only the kernels that this other file also holds count.
 */
void gate_budget(const char *path, const struct budget *budget, const char *kernels_of,
                 struct verdict *verdict);

#endif
