/* Running the steps of one job, side by side where Make's slots and the memory gate have room. */
#ifndef KMK_STEPS_TASKS_H
#define KMK_STEPS_TASKS_H

#include "run/work.h"

struct task;

struct task_kind {
	/* Whether all that it reads is there. */
	bool (*ready)(const struct task *task);
	/* Sets `argv`, or leaves it empty if nothing needs to run. False ends the job. */
	bool (*begin)(struct task *task);
	/* Called once argv has passed; may be NULL. False ends the job. */
	bool (*passed)(struct task *task);
	bool compiles;    /* it is cudafe++, cicc, ptxas or the host compiler at its real work */
	bool may_fail;    /* it only looks for a short cut */
	bool speculative; /* its result may not be needed, so it runs only on an idle core */
};

/* A queued task has begun, and waits for a core. */
enum task_state { TASK_WAITING, TASK_QUEUED, TASK_RUNNING, TASK_ENDED };

struct task {
	const struct task_kind *kind;
	void *context;    /* for its kind's functions */
	const char *name; /* in the journal */
	struct list argv;
	bool has_children; /* its program would leave them running, were it killed */
	bool reused;       /* the store stood in for it */
	bool failed, cancelled;
	struct buffer log; /* what it adds to the job's log */

	bool shared;             /* it goes through sccache: see task_share */
	uint64_t share_key;      /* see sccache_start */
	const char *sccache_log; /* if it failed there, and is run again without */
	int remote_core;         /* that it holds while it runs, or -1 for a slot of this machine */

	enum task_state state;
	struct child child;
	uint64_t duration;
};

struct tasks {
	struct task **items;
	size_t count;
};

/* Of those that are ready at once, the one that was added first starts first. */
struct task *tasks_add(struct tasks *tasks, const struct task_kind *kind, void *context,
                       const char *name);
/*
 * Lets sccache take a task of cudafe++, cicc or ptxas, whose `argv` is set, and which reads only
 * the files that sccache sends. `holds_paths` is whether its result names the working folder.
 */
void task_share(struct task *task, const struct work *work, const char *input, bool holds_paths);
/* The same for the host compiler. `key` is as for sccache_start. */
void task_share_host(struct task *task, const struct work *work, const struct list *argv,
                     bool holds_paths, uint64_t key);
/* Whether its program ran and passed. */
bool task_passed(const struct task *task);
/* Ends a speculative task, which then counts as failed. A program that runs is killed. */
void task_cancel(struct task *task);
/* Lets a task that has ended begin anew. */
void task_repeat(struct task *task);
/*
 * Runs all that have not ended, until one fails that may not. `environment` follows the job's own.
 * A function that ends the job sets work->advice.
 */
enum result tasks_run(struct tasks *tasks, struct work *work, const struct list *environment);

#endif
