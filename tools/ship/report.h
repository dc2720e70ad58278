/* What kernels-report found, for the terminal and for the page. */
#ifndef KMK_SHIP_REPORT_H
#define KMK_SHIP_REPORT_H

#include "check/fit.h"
#include "graph/plan.h"
#include "state/record.h"

struct report_output {
	const struct job *job;
	uint64_t duration;  /* of the job and its library's members, in milliseconds */
	struct input input; /* holds no images unless it was built and could be read */
	struct fit *fits;   /* one for each GPU, or NULL */
};

struct report_row {
	const struct job *job;
	const struct image *image;
	const struct kernel *kernel;
};

struct report {
	const struct plan *plan;
	struct report_output *outputs;
	struct report_row *rows;
	size_t output_count, row_count, kernel_count;
	struct archs gpus;
	struct jobs timed; /* the compiles and links, in order of their start */
	uint64_t work;     /* the sum of their times */
	struct list advice;
};

/* "840 ms", "12.3 s" or "2 min 5 s". */
char *report_time(uint64_t milliseconds);
/* "-" for UNKNOWN. */
const char *report_amount(long amount);
/* kernels-report. Returns the exit status. */
int report_goal(struct plan *plan);
char *report_page(const struct report *report);

#endif
