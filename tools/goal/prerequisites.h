/* What a job's rule lists, and in what order the jobs start. */
#ifndef KMK_GOAL_PREREQUISITES_H
#define KMK_GOAL_PREREQUISITES_H

#include "graph/plan.h"

/*
 * Keeping Make's built-in match-anything rules, such as "%: %.o", away from the files that our
 * rules list as prerequisites. With k.cu.o beside k.cu, that rule would relink the source, and
 * the linker would delete it.
 */

/* Lines of Make that protect these files, and leave the host's own rules able to generate them. */
struct list guard_lines(struct request *request, const struct list *files);
/*
 * For a plan that is up to date: whether it is certain that no rule, the host's or a built-in one,
 * will run and change an input. Make then needs none of the graph, which is most of a no-op.
 */
bool nothing_can_become_stale(const struct plan *plan);

struct prerequisites {
	struct list files;
	struct list unmade;  /* those that do not exist, and that a host's rule may make */
	struct list guarded; /* those that no built-in rule may remake: see goal/prerequisites.h */
	int64_t newest;      /* the latest time among the files */
};

struct prerequisites prerequisites_of(struct job *job);
/* Last run's failures, then the longest first, then what needs no work. */
struct jobs jobs_in_start_order(const struct jobs *jobs);

/* The rules that write sources: see config/sources.h. */
struct generators {
	struct prerequisites early; /* those to make before any goal */
	bool awaited;               /* what they may yet write is not to be missed */
	const char *marking_line;   /* of Make: lets a sub-make know that one of them runs it */
};

struct generators generators_of(struct plan *plan);
/* Whether a goal is known to build kernels. One of the host's may well do so too. */
bool goals_surely_build(const struct plan *plan);

#endif
