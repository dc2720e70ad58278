/* One job while it runs. */
#ifndef KMK_BUILD_WORK_H
#define KMK_BUILD_WORK_H

#include "base/process.h"
#include "build/plan.h"

enum result {
	RESULT_MADE,     /* the product is ready for its checks */
	RESULT_SAME,     /* so is the old one, which new inputs would not change */
	RESULT_SKIPPED,  /* there is nothing to make it from */
	RESULT_REJECTED, /* a tool refused the input */
	RESULT_BROKEN,   /* the machine or the toolchain failed: never tolerated */
};

struct work {
	struct plan *plan;
	struct job *job;
	const char *folder;  /* STATE/temporary/ID, empty at the start and removed at the end */
	const char *product; /* in that folder */
	int64_t began;       /* that folder's time: the file system's clock at the start */
	struct record record;
	struct list environment;
	struct buffer log;  /* all that the tools printed */
	const char *advice; /* the cause and the fix, where we know more than the tools */
	bool announced;
};

void work_announce(struct work *work, const char *verb);
/* Runs a tool, and adds what it prints to the log. */
enum result work_run(struct work *work, const struct list *argv);
/* As work_run, for a question whose answer is not shown. */
bool work_ask(struct work *work, const struct list *argv);
/* Notes that writing `path` failed, with errno as the cause. */
enum result work_cannot_write(struct work *work, const char *path);
char *work_file(const struct work *work, const char *name);
/* The first line of a log that reports an error, or NULL. */
const char *first_error(const char *log);

/* Each makes work->product, and records the inputs. */
enum result compile_job(struct work *work);
enum result link_job(struct work *work);
/* Makes machine code of PTX, with the job's flags. `front` is the arch that the PTX is for. */
enum result assemble_ptx(struct work *work, const char *ptx, struct arch front, const char *cubin);
/* Asks the job's checks of a product. */
struct verdict check_product(struct work *work, const char *product);

#endif
