/* What a job's rule lists, and in what order the jobs start. */
#ifndef KMK_GOAL_PREREQUISITES_H
#define KMK_GOAL_PREREQUISITES_H

#include "graph/plan.h"

struct prerequisites {
	struct list files;
	struct list unmade;  /* those that do not exist, and that a host's rule may make */
	struct list guarded; /* those that no built-in rule may remake: see goal/guard.h */
	int64_t newest;      /* the latest time among the files */
};

struct prerequisites prerequisites_of(struct job *job);
/* Last run's failures, then the longest first, then what needs no work. */
struct jobs jobs_in_start_order(const struct jobs *jobs);
/* The generators of sources (see config/sources.h) that the goals may depend on. */
struct prerequisites prerequisites_of_plan(const struct plan *plan);
/* Whether a goal is known to build kernels. One of the host's may well do so too. */
bool goals_surely_build(const struct plan *plan);

#endif
