/*
 * The GPU's own time for each kernel that a program launches. assets/recorder.c gets it from CUPTI,
 * inside each of the program's processes. tracer.c brings that about, and trace.c does the sums.
 */
#ifndef KMK_ANALYSIS_TRACE_H
#define KMK_ANALYSIS_TRACE_H

#include "analysis/selection.h"
#include "base/json.h"
#include "base/map.h"
#include "base/table.h"
#include "cuda/probe.h"
#include "cuda/toolkit.h"

/* The launches of any further shape are joined, for each kernel, in one with a grid of 0. */
enum { TRACE_MOST_SHAPES = 4096 };

#define TRACE_CAVEAT                                                                               \
	"Not controlled: the L2 cache stays warm between launches, the clocks vary, and other "    \
	"programs may use the GPU."

struct traced_gpu {
	const char *uuid, *name;
	int arch;
};

/* The launches of one kernel in one shape. Times are in nanoseconds. */
struct kernel_time {
	const char *symbol;
	struct traced_gpu gpu;
	uint32_t grid[3], block[3], cluster[3];
	uint32_t registers, shared; /* the second counts dynamic shared memory too */
	/* Only doubles follow, so that one loop can take their medians. */
	double launches, total; /* in one run */
	double fastest, lower_quartile, median, upper_quartile, slowest;
};

/* What one run of a program gave. */
struct trace {
	struct kernel_time *kernels; /* the greatest total first */
	size_t count;
	size_t processes;             /* that started CUDA */
	uint64_t dropped, unfinished; /* launches that CUPTI had no room for, or no time */
	size_t cut_short;             /* processes that ended while CUPTI held records */
	bool displaced;               /* the program uses CUPTI itself */
	const char *error;            /* why CUPTI would not start, or NULL */

	/* Until trace_finish. */
	struct trace_tallies {
		struct trace_tally **items;
		size_t count;
		struct map by_key;
	} tallies;
};

/* Reading the lines of one process, as the recorder describes them. Wrong ones are passed over. */
struct trace_reader *trace_reader_new(struct trace *trace);
void trace_reader_feed(struct trace_reader *reader, const char *bytes, size_t size);
/* Adds what it read to its trace, and frees it. */
void trace_reader_close(struct trace_reader *reader);
/* Fills in the kernels. */
void trace_finish(struct trace *trace);

/* Why some launches are missing, with the fix; or NULL. */
const char *trace_gap(const struct trace *trace);
/* Why no kernel of the selection has a time, to follow the program's name; or NULL. */
const char *trace_why_empty(const struct trace *trace, const struct selection *wanted);

/* Equal for the same kernel, shape and GPU, wherever the program was built. Allocated. */
char *kernel_time_key(const struct kernel_time *kernel);
#define KERNEL_TIME_HEADINGS ">LAUNCHES >MEDIAN >SPREAD"
#define KERNEL_SHAPE_HEADINGS "GRID BLOCK CLUSTER >REGS >SHARED >OCCUPANCY KERNEL"
/* Each adds the cells under those headings. */
void kernel_time_add_cells(struct table *table, const struct kernel_time *kernel);
void kernel_shape_add_cells(struct table *table, const struct kernel_time *kernel);
/* Writes the members of an open object, and reads them back. */
void kernel_time_write(struct json *json, const struct kernel_time *kernel);
struct kernel_time kernel_time_read(const struct json_value *object);
/* A member's number if it is from 0 to `most`, else 0. */
double stored_amount(const struct json_value *object, const char *key, double most);
/* "544 ns", "54.43 us" with a micro sign, or "2.668 ms". */
char *format_nanoseconds(double time);

/* Where CUPTI and a C compiler may be. */
struct tracer_request {
	const struct gpus *gpus;
	const struct toolkit *toolkit; /* it may have no nvcc */
	const struct variables *variables;
	const char *program; /* which may be the Python of an environment; or NULL */
	const char *folder;  /* absolute, for the recorder */
};

/* Finds CUPTI and builds the recorder. Exits if it cannot. */
struct tracer *tracer_new(struct tracer_request request);
/* Starts to listen. Returns the NAME=VALUE that make a program and its children report. */
struct list tracer_start(struct tracer *tracer);
/* Call it once the program has ended. */
struct trace tracer_stop(struct tracer *tracer);

#endif
