/* What a makefile says, and the plan would pass over without a word. */
#ifndef KMK_GOAL_DROPPED_H
#define KMK_GOAL_DROPPED_H

#include "graph/plan.h"

/* Adds notices of variables that nothing reads, and whose names are nearly ours. */
void dropped_check_spelling(struct plan *plan);
/* Warns if CPPFLAGS or CXXFLAGS may change a stale kernel in an object, and not in its image. */
void dropped_check_host_macros(struct plan *plan);

/* A hash of all the commands of a plan, or of its errors. */
uint64_t plan_fingerprint(const struct plan *plan);
/*
 * `kmk make late EARLY LATE FINGERPRINT [EXPORT]... -- [EXPORT]...`, which kernels.mk runs if a
 * variable is not what it was at the include. The two requests, and the two lists of exports, are
 * those of then and of now. Prints what would have changed the build, and returns the exit status.
 */
int dropped_check_late(int argc, char **argv);

#endif
