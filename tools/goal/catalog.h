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

#endif
