/*
 * The nodes of the graph. A unit is a source with its settings, a binary is a library with its
 * members, and a job makes one file from either. A job leads to all that running it takes, so the
 * layers above need no plan.
 */
#ifndef KMK_GRAPH_JOB_H
#define KMK_GRAPH_JOB_H

#include "check/gate.h"
#include "cuda/libraries.h"
#include "declare/configuration.h"
#include "declare/outside.h"
#include "graph/rule.h"

struct jobs {
	struct job **items;
	size_t count;
};

enum language { LANGUAGE_CUDA, LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_PTX, LANGUAGE_UNKNOWN };

/* A source in two binaries is two units, and a third if it is also built on its own. */
struct unit {
	const char *source; /* as declared */
	const char *path;   /* where it was found, through VPATH */
	const char *name;   /* of its outputs */
	enum language language;
	struct binary *binary; /* that it is a member of, or NULL */
	struct flags flags;
	struct list host_flags, try_flags, entries;
	struct list needs;      /* its .needs: files or targets to make before the compile */
	struct list flag_files; /* that the tools read because a flag names them */
	struct archs archs;
	struct budget budget;
	bool optional, split;
	bool absent;      /* .if_present, and not there */
	bool gpu_too_new; /* a visible GPU can get only PTX from this toolkit */
	const char *skip; /* why it is not compiled, or NULL */
	struct jobs jobs; /* those that compile it */
};

struct binary {
	const char *name;
	const char *version, *soname; /* the first may be NULL */
	const char *verify;
	int max_glibc;      /* 28 for 2.28; 0 for no limit */
	const char *cudart; /* "static", "shared", "none", or NULL for the default */
	bool rdc;
	bool device_link;   /* with rdc, and for code that needs one without it */
	struct flags flags; /* its own, then those of its members that are for a link */
	struct outside outside;
	struct list left_out;        /* its .optional_libs that were not found */
	struct list runtime_words;   /* what its members' host flags ask of the link, as -fopenmp */
	struct list device_archives; /* outside files that its device link reads */
	struct list exports, entries, headers, ldflags;
	struct found_library *libs; /* .libs, then the CUDA runtime */
	size_t lib_count;
	struct jobs members;
	struct job *shared, *archive; /* its forms; either may be NULL */
};

/* In rising order of the work that it takes to catch up. */
enum staleness {
	NOT_EXAMINED,
	UP_TO_DATE,
	STALE_CHECKS, /* the product is good, but has other checks to pass */
	STALE_INPUTS, /* only input files changed, perhaps to no effect */
	STALE_WHOLLY,
};

struct job {
	enum job_kind kind;
	const struct rule *rule;
	const struct configuration *config;
	const struct toolkit *toolkit;
	const char *name;
	const char *file; /* relative to the build folder */
	const char *path;
	const char *id;        /* see job_id */
	struct unit *unit;     /* or NULL */
	struct binary *binary; /* or NULL */
	struct archs archs;
	struct jobs parts;        /* the jobs whose outputs it is made from */
	struct jobs absent_parts; /* those that would be, if their sources were there */
	struct jobs users;        /* the jobs that have it as a part */
	bool listed;              /* in KERNELS_OUTPUTS */
	bool extra;               /* asked for by name, without being declared */
	const char *skip;         /* why it gets a placeholder, or NULL */

	/* Filled in by state/stale.h. */
	struct record *record;
	enum staleness staleness;
	const char *why;
};

void jobs_add(struct jobs *jobs, struct job *job);
void job_depend(struct job *job, struct job *part);
/* The hash of an output's file, which names its record and its other files in the state folder. */
char *job_id(const char *file);
/* How messages name it: "gemv (sm_80)", "src/a.cu", "libk.so". */
const char *job_title(const struct job *job);
/* Whether it starts a compiler, linker or archiver. */
bool job_runs_tools(const struct job *job);
/* The path of a file in the folder that the job has while it runs; of that folder for NULL. */
char *job_temporary(const struct job *job, const char *name);
/* Where in that folder the output is written, to get its name once it has passed its checks. */
char *job_draft(const struct job *job);
/* Relocatable code gets its real figures from the device link, so its budget is checked there. */
bool unit_is_linked_later(const struct unit *unit);

#endif
