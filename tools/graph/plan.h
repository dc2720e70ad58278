/*
 * The declarations as a graph of jobs, one for each file. It follows from the request alone, so
 * each recipe works out its own part again, and there is no stored copy to go stale.
 * graph/planner.h makes one.
 */
#ifndef KMK_GRAPH_PLAN_H
#define KMK_GRAPH_PLAN_H

#include "config/sources.h"
#include "graph/arch_choice.h"
#include "graph/job.h"

/* One variant of a source or of a binary, as a recipe is told of it. */
struct focused {
	const char *name; /* the source, or the binary's subject */
	size_t variant;
	struct list lists; /* the KERNELS_ lists that have it */
};

/* The part of the plan that a recipe needs: one unit, or one binary with all its members. */
struct focus {
	struct focused unit; /* its name is NULL for a whole binary */
	/* First that binary, or the unit's; then those that it borrows members from. */
	struct focused *binaries;
	size_t binary_count;
	bool lone_objects; /* it borrows from KERNELS_OBJECT */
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
	struct map first_objects, objects_by_identity; /* see graph/binary_jobs.c */
	struct declaration **declarations;
	size_t declaration_count;
	struct map by_subject;
	struct binary **binaries; /* each after its siblings */
	size_t binary_count;
	struct list opening; /* the binaries whose siblings are being found, outermost first */
};

/* The planned job whose output has that path, or NULL. */
struct job *plan_job_at(const struct plan *plan, const char *path);
/* A new job for that file. Another job with the same file is an error. `unit` may be NULL. */
struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit);
/* Its two halves, for a job that may turn out not to be needed. Each returns the job. */
struct job *job_new(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit);
struct job *job_enter(struct plan *plan, struct job *job);

/*
 * How a recipe is told its focus. After the output's path come any of these groups:
 *
 *     unit SOURCE[:VARIANT] LIST...     the lists are those of a source that is in no binary
 *     of SUBJECT[:VARIANT] LIST...      a binary: the unit's, or else the one that is linked
 *     objects                           the link borrows from KERNELS_OBJECT
 *
 * Each further "of" is a binary that the link borrows members from.
 */

/* None if the job needs the whole plan. */
struct list focus_words(const struct plan *plan, const struct job *job);
/* Reads those back. NULL for none. */
const struct focus *focus_parse(int count, char **words);

#endif
