/*
 * The nodes of the graph. A unit is a source with its settings, a binary is a library or program
 * with its members, and a job makes one file from either. A job leads to all that running it takes,
 * so the layers above need no plan.
 */
#ifndef KMK_GRAPH_JOB_H
#define KMK_GRAPH_JOB_H

#include "analysis/gate.h"
#include "config/configuration.h"
#include "config/settings.h"
#include "deps/dependency.h"
#include "deps/libraries.h"
#include "graph/rule.h"

struct jobs {
	struct job **items;
	size_t count;
};

enum language {
	LANGUAGE_CUDA,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_OBJECT,
	LANGUAGE_PTX,
	LANGUAGE_UNKNOWN
};

/* One variant of a source, for one binary or on its own. */
struct unit {
	const char *source;     /* as declared */
	const char *path;       /* where it was found, through VPATH */
	const char *name;       /* of its outputs */
	const char *seed;       /* stands for its path in the names that nvcc makes up */
	struct variant variant; /* its own; its binary may be a variant too */
	enum language language;
	const char *assembler; /* for assembly, which otherwise counts as C: the value of -x */
	struct binary *binary; /* that it is a member of, or NULL */
	struct flags flags;
	struct list host_flags, try_flags, entries;
	struct list needs;      /* its .needs: files or targets to make before the compile */
	struct list flag_files; /* that the tools read because a flag names them */
	struct archs archs;
	struct budget budget;
	bool optional, split, each_arch;
	bool byproducts;       /* its host flags make the compiler write more than the object */
	bool may_break_budget; /* an optional variant, which is then skipped */
	bool absent;           /* .if_present, and not there */
	bool gpu_too_new;      /* a visible GPU can get only PTX from this toolkit */
	const char *skip;      /* why it is not compiled, or NULL */
	struct jobs jobs;      /* those that compile it */
};

/* A name or a source in the lists of binaries. It gives one binary for each of its variants. */
struct declaration {
	const char *subject;
	bool is_source, is_library;
	bool forms[JOB_KIND_COUNT]; /* the kinds whose lists have it */

	/* Filled in on first use. */
	struct layers layers;
	const struct variants *variants; /* or NULL */
	struct binary **binaries;        /* by variant; NULL for one that is not in the plan */
	struct list sources;
};

/* How the CUDA runtime is linked. Until something chooses, that is statically. */
enum cudart { CUDART_UNCHOSEN, CUDART_STATIC, CUDART_SHARED, CUDART_NONE };

/* A library of the same makefile, as one binary uses it. */
struct sibling {
	struct binary *binary;
	bool as_archive;
	bool linked;    /* if not, only its .public_flags count */
	bool in_shared; /* it is used only through a shared sibling, which holds it already */
};

/* What the product of a binary must pass. */
struct binary_checks {
	struct list exports, entries;
	const char *verify;
	int max_glibc; /* 28 for 2.28; 0 for no limit */
};

/* What its host link is told, besides the files to link. */
struct host_link {
	struct list ldflags;
	struct list own_words;     /* an archive's own link flags, as link_option has them */
	struct list runtime_words; /* what its members' host flags ask of the link, as -fopenmp */
	struct list tried_runtime_words; /* the same for their .try_flags */
	enum cudart cudart;
	size_t own_lib_count;       /* of its libs, those before its siblings' and the runtime */
	struct list left_out;       /* its .optional_libs that were not found */
	bool own_run_path;          /* it has a .rpath */
	struct list run_path;       /* the folders of that */
	struct list first_run_path; /* see libraries_order_run_path */
};

/* How its device code is linked. */
struct device_link {
	bool rdc;
	bool open;                /* .rdc = open: its archive holds no device link */
	bool linked;              /* with rdc, and for code that needs a device link without it */
	struct archs archs;       /* of the members that the link takes */
	struct list archives;     /* outside files that it reads */
	struct jobs open_budgets; /* members whose budgets its users' device links check */
};

/* How it is run as a test. */
struct binary_test {
	bool chosen; /* kernels-test runs it */
	bool script; /* its source is run as it is, by a job that is in no plan */
	struct list runner, arguments;
	long timeout; /* in seconds, or 0 */
};

/* Any may be NULL. */
struct binary_jobs {
	struct job *shared, *archive, *program, *soname_link, *device_link, *open_archive;
};

struct binary {
	const char *name;    /* of its outputs, with the variant */
	const char *subject; /* what stands before the dot in its settings */
	const char *folder;  /* of its objects */
	struct declaration *declaration;
	struct variant variant;
	const char *version, *soname; /* the first may be NULL */
	struct list headers;
	bool shipped;  /* unless .install is 0 */
	bool whole;    /* its users link every member of its archive */
	bool optional; /* it is skipped whole if one member is */
	bool dormant;  /* see struct job */

	struct flags flags;        /* its own, then those of its members that are for a link */
	struct flags public_flags; /* its own */
	struct flags inherited;    /* from its siblings */
	struct deps deps;
	struct found_library *libs; /* .libs, then the CUDA runtime */
	size_t lib_count;
	struct sibling *siblings; /* at any depth, each before those that it uses */
	size_t sibling_count;
	struct jobs members;     /* some may be borrowed from an earlier binary, or a lone object */
	struct jobs own_members; /* the same, each with this binary's own unit */

	struct host_link link;
	struct device_link device;
	struct binary_checks checks;
	struct binary_test test;
	struct binary_jobs jobs;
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
	const char *id;          /* see job_id */
	const char *folder_name; /* of its temporary folder, if that is not the id */
	struct unit *unit;       /* or NULL */
	struct binary *binary;   /* or NULL */
	struct archs archs;
	struct jobs parts;        /* the jobs whose outputs it is made from */
	struct jobs absent_parts; /* those that would be, if their sources were there */
	struct jobs users;        /* the jobs that have it as a part */
	bool listed;              /* in KERNELS_OUTPUTS */
	bool extra;               /* asked for by name, without being declared */
	bool dormant;             /* only for tests that no goal asks for, so `make` leaves it */
	bool withdrawn;           /* its output was removed, after a part failed */
	const char *skip;         /* why it gets a placeholder, or NULL */
	const char
		*installed_as; /* from the installed manifest, if it is not beside the libraries */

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
/* The choices that its unit and its binary stand for, as "TILE=16 T=float"; or NULL. */
const char *job_variant(const struct job *job);
/* Whether its output is a program whose file has lost the mode to be run. */
bool job_cannot_run(const struct job *job);
/* Whether it starts a compiler, linker or archiver. */
bool job_runs_tools(const struct job *job);
/* The path of a file in the folder that the job has while it runs; of that folder for NULL. */
char *job_temporary(const struct job *job, const char *name);
/* For a tool that the running job starts. Its TMPDIR is that folder: the user's may be unusable. */
struct list *job_environment(const struct job *job);
/* Whether its compiler names other files after the output: see state/output.h. */
bool job_writes_byproducts(const struct job *job);
/*
 * Where the output is written, to get its name once it has passed its checks: in that folder, or
 * beside that name for a job with byproducts.
 */
char *job_draft(const struct job *job);
/* Its source, and which variant of it: "k.cu", "k.cu (TILE=16)". */
const char *unit_title(const struct unit *unit);
bool unit_has_budget(const struct unit *unit);
/* Whether it is of an optional variant, which is skipped if it breaks a budget. */
bool job_may_break_budget(const struct job *job);
bool binary_has_shared_sibling(const struct binary *binary);
/* Relocatable code gets its real figures from the device link, so its budget is checked there. */
bool unit_is_linked_later(const struct unit *unit);

#endif
