/* One job while it runs. */
#ifndef KMK_RUN_WORK_H
#define KMK_RUN_WORK_H

#include "base/process.h"
#include "compiler/command.h"
#include "graph/job.h"
#include "state/history.h"
#include "state/record.h"

/* What the jobs of one run of Make have done so far: a byte for each event, beside the request. */

enum event {
	EVENT_STARTED = 's',
	EVENT_ENDED = 'e',
	EVENT_ANNOUNCED = 'a',
	EVENT_COMPILED = 'c', /* a compile ended, well or not */
	EVENT_BUILT = 'b',
	EVENT_FAILED = 'f',
	EVENT_BLOCKED = 'x', /* a job will not start, since one of its parts failed */
	EVENT_LOAD_CHECKED = 'l',
	EVENT_ONLY_CHECKED = 'o',
	EVENT_SUMMED_UP = 'u',
	EVENT_STEP = 'p', /* under sccache, a step that compiles has ended, there or not */
	EVENT_SCCACHE_WARNED = 'W',
	EVENT_SCCACHE_FAILED = 'F',
	EVENT_CLUSTER_FAILED = 'C',
};

/* Beside the request too: see run/sccache.c. */
#define SCCACHE_RUN_SUFFIX ".sccache"

/* Once, before any of the rest. */
void progress_open(const struct request *request);
/* Returns how many of that event there have been, this one included. */
size_t progress_add(enum event event);
size_t progress_count(enum event event);
void progress_remove(void);

/*
 * Takes up to `wanted` more slots for a job's own threads, and returns how many. They are spare
 * only once fewer compiles are left than Make may run, and than `width`.
 */
int take_spare_slots(int wanted, int width);

/* A line for people, unless Make is silent. It keeps off standard output where a goal needs it. */
void progress_say(const char *pattern, ...) PRINTF_LIKE(1);
/* "[12/91] PTX gemv_q5_k [NOTE]". A NULL verb is that of the job's rule; the note may be NULL. */
void progress_announce(const struct job *job, const char *verb, const char *note);

struct work {
	struct job *job;
	struct command command; /* from its rule; a run may narrow it, as to the flags that work */
	const char *folder;     /* STATE/temporary/ID, empty at the start and removed at the end */
	const char *product;    /* in that folder */
	int64_t began;          /* that folder's time: the file system's clock at the start */
	struct record record;
	struct list environment;
	struct buffer log;  /* all that the tools printed */
	const char *advice; /* the cause and the fix, where we know more than the tools */
	struct journal journal;
	struct list shown;   /* the command that its steps stand for, to print under V=1 */
	const char *dry_run; /* nvcc's, if its steps were run one by one */
	bool excused;        /* if its checks fail, it is skipped and the build goes on */
	bool announced;
	bool spared;        /* the slowest step did not run, so its time and memory say little */
	bool unmeasured;    /* a step ran in sccache's server, where its memory cannot be seen */
	bool only_restored; /* nothing was compiled: all came from the store */
	bool holds_paths;   /* the product names the folders that it was made in */
	bool whole;         /* KERNELS_ONLY is to leave nothing out of it */
};

/* Prints the job's line of progress, once. A NULL verb is that of its rule. */
void work_announce(struct work *work, const char *verb);
/* Runs a tool, and adds what it prints to the log. */
enum result work_run(struct work *work, const struct list *argv);
/* As work_run, for the job's own command. */
enum result work_run_command(struct work *work);
/* As work_run, for a question whose answer is not shown. */
bool work_ask(struct work *work, const struct list *argv);
/* Whether a tool that failed was refusing its input. If not, sets the advice. */
enum result work_failed(struct work *work, const char *tool, const struct outcome *outcome);
/* Notes that writing `path` failed, with errno as the cause. */
enum result work_cannot_write(struct work *work, const char *path);
/* Calls inputs_record. Returns `result`, unless the record cannot be trusted or written. */
enum result work_record_inputs(struct work *work, const struct list *files,
                               const struct list *others, enum result result);
char *work_file(const struct work *work, const char *name);
/* The first line of a log that reports an error, or NULL. */
const char *first_error(const char *log);

#endif
