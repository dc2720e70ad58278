/*
 * The declarations as a graph of jobs, one for each file. It follows from the request alone, so
 * each recipe works it out again rather than reading a stored copy.
 */
#ifndef KMK_BUILD_PLAN_H
#define KMK_BUILD_PLAN_H

#include "build/options.h"
#include "build/record.h"
#include "build/settings.h"
#include "check/gate.h"
#include "cuda/libraries.h"
#include "cuda/probe.h"

enum job_kind {
	JOB_CUBIN,
	JOB_PTX,
	JOB_FATBIN,
	JOB_OBJECT, /* from a .cu file */
	JOB_HOST,   /* an object from C or C++ */
	JOB_DEVICE_LINK,
	JOB_SHARED,
	JOB_STATIC,
	JOB_EMBED,
	JOB_COPY,   /* NAME.cubin, from that of the lowest arch */
	JOB_SONAME, /* the link that the loader looks for */
};

enum need {
	NEED_UNKNOWN,
	NEED_NOTHING,
	NEED_CHECKS, /* the product is good, but has other checks to pass */
	NEED_INPUTS, /* only input files changed, perhaps to no effect */
	NEED_BUILD,
};

struct jobs {
	struct job **items;
	size_t count;
};

/* A source with its settings. A source in two libraries is two units. */
struct unit {
	const char *source; /* as declared */
	const char *path;   /* where it was found, through VPATH */
	const char *name;   /* of its outputs */
	struct library *library;
	struct flags flags;
	struct list host_flags, try_flags, needs, entries;
	struct archs archs;
	struct budget budget;
	bool optional, split;
	bool absent;      /* .if_present, and not there */
	bool gpu_too_new; /* a visible GPU can get only PTX from this toolkit */
	const char *skip; /* why it is not compiled, or NULL */
	struct jobs jobs; /* those that compile it */
};

struct library {
	const char *name;
	const char *version, *soname; /* the first may be NULL */
	const char *verify;
	bool rdc, shared_cudart;
	struct flags flags;
	struct list exports, entries, headers, ldflags;
	struct found_library *libs; /* .libs, then the CUDA runtime */
	size_t lib_count;
	struct jobs members;
	struct job *shared, *archive; /* either may be NULL */
};

struct job {
	enum job_kind kind;
	const char *name;
	const char *file; /* relative to the build folder */
	const char *path;
	const char *id; /* see record_id */
	struct unit *unit;
	struct library *library;
	struct archs archs;
	struct jobs needs, users;
	bool listed; /* in KERNELS_OUTPUTS */
	bool extra;  /* asked for by name, without being declared */
	const char *skip;

	/* Filled in by build/stale.h. */
	struct record *record;
	enum need need;
	const char *why;
};

struct plan {
	struct build_options options;
	struct notices notices;
	struct settings settings;
	struct toolkit toolkit;
	const char *focus; /* if set, every other source is left out */

	struct jobs jobs;   /* each after those that it needs */
	struct jobs absent; /* of .if_present sources that are not there: they have no file */
	struct map by_file, image_units;
	struct library **libraries;
	size_t library_count;
	struct list sources;  /* sorted */
	struct list missing;  /* listed sources that do not exist, unless a rule makes them */
	struct list searched; /* the folders that globs looked in */
	struct list excluded; /* KERNELS_EXCLUDE */

	/* Filled in when a source first needs them: see build/targets.h. */
	struct archs archs;
	const char *arch_origin;
	struct gpus *gpus;
	const char *gpu_too_new;

	const char *skip_all; /* why nothing is compiled, or NULL */
	bool must_fetch;
};

/* Plans the loaded request. Problems go to the notices. `focus` is a source's name, or NULL. */
struct plan *plan_make(const char *focus);
/* The job for a path; an undeclared output is added if a source has its name. Or NULL. */
struct job *plan_job_for(struct plan *plan, const char *path);
/* The source that would give this path, had a .name not given it another. Or NULL. */
const struct unit *plan_renamed_source(struct plan *plan, const char *path);

/* Relocatable code gets its real figures from the device link, so its budget is checked there. */
bool unit_is_linked_later(const struct unit *unit);
void jobs_add(struct jobs *jobs, struct job *job);
bool job_compiles(const struct job *job);
/* A cubin, PTX or fatbin. */
bool job_is_image(const struct job *job);
/* Neither counted nor announced. */
bool job_is_quiet(const struct job *job);
/* How messages name it: "gemv (sm_80)", "src/a.cu", "libk.so". */
const char *job_title(const struct job *job);

#endif
