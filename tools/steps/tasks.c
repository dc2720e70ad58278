#include "steps/tasks.h"

#include <signal.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "compiler/launcher.h"
#include "cuda/target.h"
#include "run/machine.h"
#include "run/sccache.h"
#include "run/slots.h"
#include "run/work.h"
#include "steps/dry_run.h"

/* How often a task that is ready looks for a free slot. */
#define SLOT_POLL_MS 25

struct task_pool {
	struct tasks *tasks;
	struct work *work;
	struct list environment;
	int running;      /* here or on the cluster */
	int local, slots; /* of this machine: in use, and held */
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

/*
 * sccache takes the input by its position, and drops a bare word unless an option is before it.
 * Threads would take cores of the server that nobody has counted.
 */
static bool sccache_keeps_words(const struct list *argv, const char *input)
{
	size_t at = argv->count - (list_has(argv, "-o") ? 3 : 1);

	for (size_t i = 1; i < at; i++) {
		const char *word = argv->items[i], *before = argv->items[i - 1];

		if (*word != '-' && (*before != '-' || strchr(before, '=') ||
		                     equal(before, "--gen_module_id_file")))
			return false;
		if (starts_with_any(word + strspn(word, "-"), "split-compile jobserver"))
			return false;
	}
	return equal(argv->items[at], input);
}

/* It leaves the names of side files out of its key, though the results spell them. */
void task_share(struct task *task, const struct work *work, const char *input, bool holds_paths)
{
	task->shared = sccache_serves(work->job) && sccache_keeps_words(&task->argv, input);
	for (size_t i = 2; task->shared && i < task->argv.count; i++)
		if (ends_with(task->argv.items[i - 1], "_file_name"))
			task->share_key = hash_text(task->share_key, task->argv.items[i]);
	if (holds_paths)
		task->share_key = hash_text(task->share_key, working_folder());
}

/* A server compiles preprocessed text, which gives other debug information, on its own processor.
 */
void task_share_host(struct task *task, const struct work *work, const struct list *argv,
                     bool holds_paths, uint64_t key)
{
	const struct job *job = work->job;

	task->shared = sccache_serves(job) &&
	               !(sccache_has_cluster(job) && (holds_paths || job->toolkit->host_wrapped));
	for (size_t i = 0; i < argv->count; i++)
		task->shared = task->shared && !one_of(argv->items[i], NATIVE_FLAGS);
	task->share_key = holds_paths ? hash_text(key, working_folder()) : key;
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

static bool pool_has_slot(struct task_pool *pool)
{
	if (pool->local == pool->slots)
		pool->slots += pool->slots ? slots_widen(1) : slots_resume();
	return pool->local < pool->slots;
}

/* Starts a queued task, if there is a core for it. */
static void pool_start(struct task_pool *pool, struct task *task)
{
	const struct job *job = pool->work->job;

	task->shared = task->shared && sccache_serves(job);

	int remote_cores = task->shared ? sccache_remote_cores(job) : 0;
	task->remote_core = slots_take_remote(remote_cores);
	if (remote_cores ? task->remote_core < 0 : !pool_has_slot(pool))
		return;
	if (job->config->verbose > 1)
		progress_say("  %s%s", task->shared ? "sccache " : "", words_join(&task->argv));
	task->state = TASK_RUNNING;
	task->duration = stopwatch_ms();
	slots_serve_program(&task->argv);
	if (task->shared)
		sccache_start(&task->child, pool->work, &task->argv, &pool->environment,
		              task->share_key);
	else
		child_start(&task->child, &task->argv, &pool->environment);
	pool->running++;
	pool->local += task->remote_core < 0;
}

static void pool_begin(struct task_pool *pool, struct task *task)
{
	task->state = TASK_ENDED;
	if (!task->kind->begin(task))
		pool->result = RESULT_BROKEN;
	if (pool->result != RESULT_MADE || !task->argv.count)
		return;
	task->state = TASK_QUEUED;
	pool_start(pool, task);
}

/* Only the tool itself can tell a fault of the source from one of sccache. False if it is to. */
static bool pool_settle_sharing(struct task_pool *pool, struct task *task)
{
	const struct job *job = pool->work->job;

	if (task->shared)
		sccache_ended(pool->work, &task->child);
	if (task->shared && task->failed && pool->result == RESULT_MADE && !process_interrupted()) {
		task->sccache_log = buffer_text(&task->child.outcome.output);
		task->shared = task->failed = false;
		task->state = TASK_QUEUED;
		return false;
	}
	if (task->sccache_log && !task->failed)
		sccache_give_up(job, task->sccache_log);
	if (task->kind->compiles && launcher_takes_steps(job->config))
		progress_add(EVENT_STEP);
	return true;
}

static void pool_finish(struct task_pool *pool, struct task *task)
{
	const struct outcome *outcome = &task->child.outcome;
	struct work *work = pool->work;

	pool->running--;
	if (task->remote_core < 0)
		pool->local--;
	else
		slots_return_remote(task->remote_core);
	task->state = TASK_ENDED;
	task->duration = stopwatch_ms() - task->duration;
	task->failed = task->cancelled || outcome->status != 0;
	if (outcome->peak > work->record.peak)
		work->record.peak = outcome->peak;
	if (!pool_settle_sharing(pool, task) || pool->result != RESULT_MADE)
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

	if (!count) {
		sleep_ms((unsigned)patience_ms);
		return;
	}

	const struct child *ended = children_wait(children, count, patience_ms);
	for (size_t i = 0; i < tasks->count; i++)
		if (&tasks->items[i]->child == ended)
			pool_finish(pool, tasks->items[i]);
}

/* Starts what it can, and tells whether a task is left that only lacks a slot. */
static bool pool_fill(struct task_pool *pool)
{
	const struct job *job = pool->work->job;
	bool has_cluster = sccache_remote_cores(job), lacks_slot = false;
	struct task *task;

	for (size_t i = 0; pool->result == RESULT_MADE && i < pool->tasks->count; i++)
		if (pool->tasks->items[i]->state == TASK_QUEUED)
			pool_start(pool, pool->tasks->items[i]);
	/* Where a task will run is known only once it has begun. */
	while (pool->result == RESULT_MADE && (task = first_ready(pool->tasks, false))) {
		if (!has_cluster && !pool_has_slot(pool))
			return true;
		pool_begin(pool, task);
	}
	for (size_t i = 0; pool->result == RESULT_MADE && i < pool->tasks->count; i++)
		lacks_slot = lacks_slot || pool->tasks->items[i]->state == TASK_QUEUED;

	int kept = has_cluster && (pool->running || lacks_slot) ? 0 : 1;
	for (; pool->slots > kept && pool->slots > pool->local; pool->slots--)
		slots_narrow();
	/* A step in sccache cannot be cancelled. */
	while (pool->result == RESULT_MADE && !sccache_serves(job) &&
	       (task = first_ready(pool->tasks, true))) {
		/* A -j above the number of cores leaves slots free, but no core idle. */
		if (pool->local == pool->slots && pool->local < machine_cores())
			pool->slots += take_spare_slots(1, machine_cores());
		if (pool->local == pool->slots)
			return true;
		pool_begin(pool, task);
	}
	return lacks_slot;
}

static void pool_stop(const struct task_pool *pool)
{
	for (size_t i = 0; i < pool->tasks->count; i++) {
		const struct task *task = pool->tasks->items[i];

		if (task->state == TASK_RUNNING &&
		    ((!task->has_children && !task->shared) || process_interrupted()))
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
		if (!pool.running && (!lacks_slot || pool.result != RESULT_MADE))
			break;
		if (pool.result != RESULT_MADE)
			pool_stop(&pool);
		pool_wait(&pool, lacks_slot ? SLOT_POLL_MS : 10 * SLOT_POLL_MS);
	}
	while (!pool.slots && !process_interrupted() && !pool_has_slot(&pool))
		sleep_ms(SLOT_POLL_MS);
	process_catch_signals(false);
	return pool.result;
}
