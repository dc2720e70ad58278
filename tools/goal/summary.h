/* What is said when a build ends. */
#ifndef KMK_GOAL_SUMMARY_H
#define KMK_GOAL_SUMMARY_H

#include "graph/plan.h"

/* "kernels: 3 built, 1 up to date, ...", from examined jobs. Also gives two of the counts. */
char *summary_text(const struct plan *plan, size_t built, size_t *failed, size_t *undone);
/* Warns of outputs that this machine's GPUs or driver cannot load. */
void summary_check_loading(struct plan *plan);

/*
 * Warns of each word of KERNELS_ONLY that named no kernel: once, when the build is `at_end` or no
 * compile that is left can hold such a kernel. The jobs must have been examined.
 */
void summary_check_only(struct plan *plan, bool at_end);

#endif
