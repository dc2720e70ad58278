/*
 * Keeping Make's built-in match-anything rules, such as "%: %.o", away from the files that our
 * rules list as prerequisites. With k.cu.o beside k.cu, that rule would relink the source, and
 * the linker would delete it.
 */
#ifndef KMK_GOAL_GUARD_H
#define KMK_GOAL_GUARD_H

#include "graph/plan.h"

/* Lines of Make that protect these files, and leave the host's own rules able to generate them. */
struct list guard_lines(struct request *request, const struct list *files);
/*
 * For a plan that is up to date: whether it is certain that no rule, the host's or a built-in one,
 * will run and change an input. Make then needs none of the graph, which is most of a no-op.
 */
bool nothing_can_become_stale(const struct plan *plan);

#endif
