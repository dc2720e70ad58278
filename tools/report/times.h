/* What kernels-time measured: the sums over rounds, the ranking, and the file that keeps them. */
#ifndef KMK_REPORT_TIMES_H
#define KMK_REPORT_TIMES_H

#include "analysis/trace.h"
#include "report/inventory.h"

#define TIMES_NAME "times.json"

enum { TIMING_MOST_ROUNDS = 20 };

/* A time, and the bounds that noise leaves it in. */
struct estimate {
	double time, low, high;
	double least_noise; /* what it would be if all rounds agreed */
};

struct timed_kernel {
	struct kernel_time middle;   /* each figure is the median of the samples' */
	struct kernel_time *samples; /* from the rounds that launched it; not stored */
	size_t sample_count;
	double launches[TIMING_MOST_ROUNDS], medians[TIMING_MOST_ROUNDS]; /* by round */
};

/* One variant of a test. */
struct timing {
	const char *name, *test, *variant; /* the last may be NULL */
	const char *problem;               /* why it is not ranked, or NULL */
	struct timed_kernel *kernels;      /* all that it launched, wanted or not */
	size_t count, rounds;
	struct map indices; /* from a kernel's key to its index */

	/* From timing_identify. */
	const char *code; /* a hash of what ran */
	bool debug, partial;

	/* From timings_rank. */
	bool per_launch;       /* `total` counts each kernel once, however often it ran */
	struct estimate total; /* of the wanted kernels */
	size_t rank;           /* 1 more than the number that are clearly faster; 0 for none */
	bool steady;           /* the rounds ended because the ranking had settled */

	const struct timing *before; /* the last of other code on the same GPUs, or NULL */
};

struct timings {
	struct timing *items;
	size_t count;
};

/* The content of BUILD/times.json. */
struct times {
	struct timings last;     /* the variants of a test are neighbours, the fastest first */
	struct timings previous; /* the newest first */
	const char *glob;        /* the KERNEL of the last, or NULL */
};

void timings_add(struct timings *timings, struct timing timing);
void timing_add_round(struct timing *timing, const struct trace *trace);
/* The kernels of the build that it ran. */
struct inventory timing_inventory(const struct timing *timing, const struct job *test,
                                  const struct inventory *build);
void timing_identify(struct timing *timing, struct job *test, const struct inventory *build);
/* Finds its `before`. */
void timing_compare(struct timing *timing, const struct times *stored);

/* These take the variants of one test. */
void timings_rank(struct timings *variants, const struct selection *wanted);
void timings_sort(struct timings *variants);
/* "k.cu on NVIDIA H200, in 5 rounds", once they are sorted. */
const char *timings_title(const struct timings *variants);
void timings_add_tables(struct buffer *out, const struct timings *variants,
                        const struct selection *wanted);

/* Its `before`, summed in the same way. The time is 0 if there is none. */
struct estimate timing_before(const struct timing *timing, const struct selection *wanted);
/* "tie" if the bounds overlap, else how far `time` is from `base`, as "+22%". */
const char *estimate_change(struct estimate time, struct estimate base);
/* Half the range of its bounds, as a percentage. */
const char *estimate_noise(struct estimate estimate);
/* " (debug)", " (partial)", both or "". */
const char *timing_marks(const struct timing *timing);

/* Empty if there is no such file, or none that this release can read. */
struct times times_load(const struct configuration *config);
/* Keeps those of the stored timings that a later one may be compared with. */
void times_save(const struct configuration *config, const struct timings *last,
                const struct selection *wanted, const struct times *stored);

#endif
