#include "steps/tasks.h"

#include <signal.h>

#include "base/memory.h"
#include "base/words.h"
#include "run/machine.h"
#include "run/slots.h"
#include "run/work.h"

/* How often a task that is ready looks for a free slot. */
#define SLOT_POLL_MS 25

struct task_pool {
	struct tasks *tasks;
	struct work *work;
	struct list environment;
	int running, slots;
	enum result result;
};

struct task *tasks_add(struct tasks *tasks, const struct task_kind *kind, void *context,
                       const char *name)
{
	struct task *task = allocate(sizeof(*task));

	*task = (struct task){.kind = kind, .context = context, .name = name};
	tasks->items = grow(tasks->items, tasks->count, sizeof(struct task *));
	tasks->items[tasks->count++] = task;
	return task;
}

bool task_passed(const struct task *task)
{
	return task->state == TASK_ENDED && task->argv.count && !task->failed;
}

void task_cancel(struct task *task)
{
	task->cancelled = task->failed = true;
	if (task->state == TASK_RUNNING)
		kill(task->child.pid, SIGKILL);
	else
		task->state = TASK_ENDED;
}

void task_repeat(struct task *task)
{
	*task = (struct task){.kind = task->kind,
	                      .context = task->context,
	                      .name = task->name,
	                      .has_children = task->has_children};
}

static struct task *first_ready(const struct tasks *tasks, bool speculative)
{
	for (size_t i = 0; i < tasks->count; i++) {
		struct task *task = tasks->items[i];

		if (task->state == TASK_WAITING && task->kind->speculative == speculative &&
		    task->kind->ready(task))
			return task;
	}
	return NULL;
}

static void pool_start(struct task_pool *pool, struct task *task)
{
	task->state = TASK_ENDED;
	if (!task->kind->begin(task))
		pool->result = RESULT_BROKEN;
	if (pool->result != RESULT_MADE || !task->argv.count)
		return;
	if (pool->work->job->config->verbose > 1)
		progress_say("  %s", words_join(&task->argv));
	task->state = TASK_RUNNING;
	task->duration = stopwatch_ms();
	slots_serve_program(&task->argv);
	child_start(&task->child, &task->argv, &pool->environment);
	pool->running++;
}

static void pool_finish(struct task_pool *pool, struct task *task)
{
	const struct outcome *outcome = &task->child.outcome;
	struct work *work = pool->work;

	pool->running--;
	task->state = TASK_ENDED;
	task->duration = stopwatch_ms() - task->duration;
	task->failed = task->cancelled || outcome->status != 0;
	if (outcome->peak > work->record.peak)
		work->record.peak = outcome->peak;
	if (pool->result != RESULT_MADE)
		return;
	if (!task->kind->may_fail)
		buffer_add(&task->log, outcome->output.data);
	if (task->failed && !task->kind->may_fail)
		pool->result = work_failed(work, task->argv.items[0], outcome);
	else if (!task->failed && task->kind->passed && !task->kind->passed(task))
		pool->result = RESULT_BROKEN;
}

static void pool_wait(struct task_pool *pool, int patience_ms)
{
	const struct tasks *tasks = pool->tasks;
	struct child *children[tasks->count];
	size_t count = 0;

	for (size_t i = 0; i < tasks->count; i++)
		if (tasks->items[i]->state == TASK_RUNNING)
			children[count++] = &tasks->items[i]->child;

	const struct child *ended = children_wait(children, count, patience_ms);
	for (size_t i = 0; i < tasks->count; i++)
		if (&tasks->items[i]->child == ended)
			pool_finish(pool, tasks->items[i]);
}

/* Starts what it can, and tells whether a task is left that only lacks a slot. */
static bool pool_fill(struct task_pool *pool)
{
	struct task *task;

	while (pool->result == RESULT_MADE && (task = first_ready(pool->tasks, false))) {
		if (pool->running == pool->slots)
			pool->slots += slots_widen(1);
		if (pool->running == pool->slots)
			return true;
		pool_start(pool, task);
	}
	for (; pool->slots > 1 && pool->slots > pool->running; pool->slots--)
		slots_narrow();
	while (pool->result == RESULT_MADE && (task = first_ready(pool->tasks, true))) {
		/* A -j above the number of cores leaves slots free, but no core idle. */
		if (pool->running == pool->slots && pool->running < machine_cores())
			pool->slots += take_spare_slots(1, machine_cores());
		if (pool->running == pool->slots)
			return true;
		pool_start(pool, task);
	}
	return false;
}

static void pool_stop(const struct task_pool *pool)
{
	for (size_t i = 0; i < pool->tasks->count; i++) {
		const struct task *task = pool->tasks->items[i];

		if (task->state == TASK_RUNNING && (!task->has_children || process_interrupted()))
			kill(task->child.pid, SIGKILL);
	}
}

enum result tasks_run(struct tasks *tasks, struct work *work, const struct list *environment)
{
	struct task_pool pool = {.tasks = tasks, .work = work, .slots = 1, .result = RESULT_MADE};

	list_extend(&pool.environment, &work->environment);
	list_extend(&pool.environment, environment);
	process_catch_signals(true);
	for (;;) {
		if (process_interrupted())
			pool.result = RESULT_BROKEN;

		bool lacks_slot = pool_fill(&pool);
		if (!pool.running)
			break;
		if (pool.result != RESULT_MADE)
			pool_stop(&pool);
		pool_wait(&pool, lacks_slot ? SLOT_POLL_MS : 10 * SLOT_POLL_MS);
	}
	process_catch_signals(false);
	return pool.result;
}
