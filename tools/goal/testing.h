/* kernels-test: running the programs of KERNELS_TEST. */
#ifndef KMK_GOAL_TESTING_H
#define KMK_GOAL_TESTING_H

#include "graph/plan.h"

/* Returns the exit status. */
int test_goal(struct plan *plan);

#endif
