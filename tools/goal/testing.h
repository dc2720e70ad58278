/* Running the programs of KERNELS_TEST: once for kernels-test, and in rounds for kernels-time. */
#ifndef KMK_GOAL_TESTING_H
#define KMK_GOAL_TESTING_H

#include "graph/plan.h"

enum test_result { TEST_PASSED, TEST_SKIPPED, TEST_FAILED };

/* The tests that KERNELS_TEST_FILTER leaves. Exits if there is none, or if none can run here. */
struct jobs tests_chosen(const struct plan *plan);
/* Runs one with more NAME=VALUE in its environment, and tells the result; a pass unless `quiet`. */
enum test_result test_one(struct job *job, const struct list *variables, bool quiet);

/* Each returns the exit status. The second is in timing.c. */
int test_goal(struct plan *plan);
int time_goal(struct plan *plan);

#endif
