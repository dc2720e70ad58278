/*
 * The declarations as a graph of jobs, one for each file. It follows from the request alone, so
 * each recipe works out its own part again, and there is no stored copy to go stale.
 * graph/planner.h makes one.
 */
#ifndef KMK_GRAPH_PLAN_H
#define KMK_GRAPH_PLAN_H

#include "declare/sources.h"
#include "graph/arch_choice.h"
#include "graph/job.h"

/* One unit, for a recipe that needs no more of the plan than that. */
struct focus {
	const char *source;
	const char *binary;       /* the one that it is a member of, or else */
	struct list declarations; /* the KERNELS_ lists that name it */
};

struct plan {
	/* What was said, and what the machine has. */
	struct configuration config;
	struct notices notices;
	struct settings settings;
	struct sources sources;
	struct toolkit toolkit;
	struct arch_choice choice;
	const char *skip_all; /* why nothing is compiled, or NULL */
	bool must_fetch;      /* there is no toolkit until one has been fetched */

	const struct rule *const *rules; /* by kind */
	const struct focus *focus;       /* NULL for a whole plan */

	struct jobs jobs;   /* each after its parts */
	struct jobs absent; /* of .if_present sources that are not there: they have no file */
	struct map by_file, lone_units;
	struct binary **binaries;
	size_t binary_count;
};

/* A new job for that file. Another job with the same file is an error. `unit` may be NULL. */
struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit);

#endif
