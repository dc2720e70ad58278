/* What kernels-report finds out about a build, for the terminal and for the page. */
#ifndef KMK_REPORT_SURVEY_H
#define KMK_REPORT_SURVEY_H

#include "analysis/breakdown.h"
#include "analysis/fit.h"
#include "report/changes.h"
#include "state/record.h"

/* A compile's steps, in the few groups that people know. */
enum phase { PHASE_PREPROCESS, PHASE_CICC, PHASE_PTXAS, PHASE_HOST, PHASE_OTHER, PHASE_COUNT };

extern const char *const phase_names[PHASE_COUNT];

/* The last run of a compile or a link. Times are in milliseconds. */
struct timed_job {
	const struct job *job;
	uint64_t started, duration;
	uint64_t whole; /* as `duration`, or the longer time of a run that reused nothing */
	uint64_t phases[PHASE_COUNT]; /* all 0 if it was one plain call */
	bool reused;                  /* the store stood in for some step */
};

struct survey {
	const struct plan *plan;
	struct inventory inventory;
	size_t kernel_count; /* of different symbols */
	struct build_changes changes;
	struct breakdown sizes;
	struct archs gpus;
	struct fit **fits;       /* for each output: one for each GPU, or NULL */
	struct timed_job *timed; /* in order of their start */
	size_t timed_count;
	uint64_t work; /* the sum of their whole times */
	struct list advice;
	/* The kernels that were built in variants. Those to compare are neighbours. */
	const struct inventory_kernel **variants;
	size_t variant_count;
};

/* Reads the records and the outputs. It compiles nothing. */
struct survey survey_take(const struct plan *plan);
/* The time of an output's job and of its parts. */
uint64_t output_duration(const struct inventory_output *output);
/* Whether two neighbours in `variants` are the same kernel for the same arch. */
bool variants_compete(const struct inventory_kernel *a, const struct inventory_kernel *b);

/* "840 ms", "12.3 s" or "2 min 5 s". */
char *format_time(uint64_t milliseconds);
/* "-" for UNKNOWN. */
const char *format_amount(long amount);

#endif
