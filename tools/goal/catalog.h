/* The kernels-NAME targets that each run one function. config/names.c has their help. */
#ifndef KMK_GOAL_CATALOG_H
#define KMK_GOAL_CATALOG_H

#include "graph/plan.h"

enum goal_after {
	AFTER_NOTHING,  /* runs even if the plan has errors */
	AFTER_PLANNING, /* reports those errors instead */
	AFTER_BUILDING, /* has `kernels` as a prerequisite */
	AFTER_BUILDING_TESTS,
};

struct goal {
	const char *name;
	enum goal_after after;
	int (*run)(struct plan *plan); /* returns the exit status */
};

/* Ends with a NULL name. */
extern const struct goal goal_table[];

/* kernels-why and `make -n V=1`: what a build would remake or remove, why, and how. */

/* Returns the exit status. */
int why_goal(struct plan *plan);
/* Make text that prints the command of a job, whose recipe names only kmk; "" if not asked for. */
const char *command_preview(const struct job *job);

/* Running the programs of KERNELS_TEST: once for kernels-test, and in rounds for kernels-time. */

enum test_result { TEST_PASSED, TEST_SKIPPED, TEST_FAILED };

/* The tests that KERNELS_TEST_FILTER leaves. Exits if there is none, or if none can run here. */
struct jobs tests_chosen(const struct plan *plan);
/* Runs one with more NAME=VALUE in its environment, and tells the result; a pass unless `quiet`. */
enum test_result test_one(struct job *job, const struct list *variables, bool quiet);

/* Each returns the exit status. The second is in timing.c. */
int test_goal(struct plan *plan);
int time_goal(struct plan *plan);

#endif
