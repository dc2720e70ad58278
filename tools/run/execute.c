#include "run/execute.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/launcher.h"
#include "cuda/arch.h"
#include "run/machine.h"
#include "run/sccache.h"
#include "run/slots.h"
#include "run/work.h"
#include "state/history.h"
#include "state/invocation.h"
#include "state/output.h"
#include "state/stale.h"

static const char *failure_reason(struct work *work, enum result result)
{
	const char *error = first_error(buffer_text(&work->log));

	if (work->advice && (result == RESULT_BROKEN || !error))
		return work->advice;
	return error ? error : "the tool failed without an error line; see make kernels-doctor";
}

static enum result write_placeholder(struct work *work)
{
	const char *text = work->job->rule->placeholder ? work->job->rule->placeholder : "";

	unlink(work->product);
	return file_write(work->product, text, strlen(text))
	               ? RESULT_SKIPPED
	               : work_cannot_write(work, work->product);
}

static enum result tolerate(struct work *work)
{
	const char *path = log_path(work->job->config->state, work->job->id);

	work->record.reason = failure_reason(work, RESULT_REJECTED);
	if (!file_replace(path, work->log.data, work->log.size))
		return work_cannot_write(work, path);
	work->log = (struct buffer){0};
	return RESULT_SKIPPED;
}

static enum result produce(struct work *work)
{
	const struct job *job = work->job;

	if (job->skip) {
		work->record.reason = job->skip;
		return RESULT_SKIPPED;
	}
	if (job->staleness == STALE_CHECKS) {
		work_announce(work, "CHECK");
		work->record.inputs = job->record->inputs;
		work->record.system = job->record->system;
		work->record.for_link = job->record->for_link;
		work->record.partial = job->record->partial;
		work->record.provenance = job->record->provenance;
		work->record.dated = job->record->dated;
		work->record.matched = job->record->matched;
		return RESULT_SAME;
	}

	byproducts_remove(job->record);
	if ((work->advice = byproducts_obstacle(job)))
		return RESULT_BROKEN;

	enum result result = job->rule->run(work);
	byproducts_record(job, work->began, &work->record);
	return result == RESULT_REJECTED && job->rule->compiles && job->unit->optional
	               ? tolerate(work)
	               : result;
}

static void describe_product(struct work *work)
{
	struct buffer bytes = {0};
	struct archs archs = {0};

	file_read(work->product, &bytes);
	work->record.size = bytes.size;
	work->record.sha256 = sha256_hex(bytes.data, bytes.size);
	buffer_free(&bytes);
	if (work->record.status != STATUS_SKIPPED && !work->job->rule->by_host &&
	    gate_archs(work->product, &archs)) {
		struct list names = archs_names(&archs);

		work->record.archs = list_join(&names, " ");
	}
}

/* A product that equals the old output leaves it alone, so that nothing made from it reruns. */
static bool publish(struct work *work, const char *path)
{
	const char *state = work->job->config->state;
	struct record intent = job_new_record(work->job, "the build was cut short");
	struct claim claim = job_claim(work->job);

	claim.declared = !work->job->extra || work->record.held;
	describe_product(work);
	stat_again(path);
	stat_again(work->product);
	intent.output.content = stamp_take(work->product).content;
	/* So that kernels-clean knows of the output, should we die before the true record. */
	if (!claim.content && !work->record.held && !record_save(state, &intent))
		return false;
	bool differs = stamp_take(path).content != intent.output.content;
	if (differs && !work->record.held) {
		history_keep(work->job, work->job->record);
		history_note_change(work->job);
	}
	if ((work->job->rule->symlink || differs || job_cannot_run(work->job)) &&
	    !owner_replace(path, &claim, work->product))
		return false;
	work->record.output =
		(struct stamp){stat_cached(path)->stamp.metadata, stamp_take(path).content};
	return record_save(state, &work->record);
}

static void print_log(struct work *work, const char *problem)
{
	struct buffer text = {0};
	const char *log = trimmed(buffer_text(&work->log));

	if (*log)
		buffer_printf(&text, "%s\n", buffer_text(&work->log));
	while (text.size > 1 && text.data[text.size - 2] == '\n')
		text.size--;
	write_all(STDERR_FILENO, text.data, text.size);
	if (problem)
		complain("%s", problem);
}

static bool work_fail(struct work *work, enum result result)
{
	const struct job *job = work->job;
	struct record record = job_new_record(job, failure_reason(work, result));

	record.duration = job->record->duration;
	record.peak = work->record.peak;
	remove_tree(work->folder);
	byproducts_remove(&work->record);
	history_keep(job, job->record);
	output_remove(work->job->config, job->id);
	record_save(work->job->config->state, &record);
	/* An error line in the log speaks for itself, and needs a fix at most. */
	const char *error = first_error(buffer_text(&work->log));
	const char *cause = work->advice ? work->advice
	                    : error      ? arch_suffix_advice(error)
	                                 : record.reason;
	print_log(work, concat(job->rule->compiles ? unit_title(job->unit) : job_title(job), " ",
	                       job->rule->failure ? job->rule->failure : "could not be made",
	                       cause ? ": " : NULL, cause, NULL));
	return false;
}

/* The product is held back, so that a new limit can be checked without a compile. */
static bool work_refuse(struct work *work, const struct verdict *verdict)
{
	struct claim claim = job_claim(work->job);

	work->record.status = STATUS_FAILED;
	work->record.held = true;
	work->record.reason = verdict->failures.items[0];
	publish(work, job_held_path(work->job));
	history_keep(work->job, work->job->record);
	owner_remove(work->job->path, &claim);
	print_log(work, NULL);
	for (size_t i = 0; i < verdict->failures.count; i++)
		complain("%s: %s", job_title(work->job), verdict->failures.items[i]);
	return false;
}

static void keep_old_product(struct work *work)
{
	const struct record *old = work->job->record;

	work_announce(work, "SAME");
	work->product = old->held ? job_held_path(work->job) : work->job->path;
	work->record.started = old->started;
	work->record.duration = old->duration;
	work->record.peak = old->peak;
	work->record.byproducts = old->byproducts;
}

static enum result excuse(struct work *work, const struct verdict *verdict)
{
	const char *path = log_path(work->job->config->state, work->job->id);
	const char *text = concat(list_join(&verdict->failures, "\n"), "\n", NULL);

	work->record.reason = verdict->failures.items[0];
	work->record.warnings = (struct list){0};
	work->product = job_draft(work->job);
	return file_replace(path, text, strlen(text)) ? RESULT_SKIPPED
	                                              : work_cannot_write(work, path);
}

static bool work_conclude(struct work *work, enum result result)
{
	struct job *job = work->job;
	struct verdict verdict = {0};

	if (result == RESULT_SAME)
		keep_old_product(work);
	if (result == RESULT_SKIPPED) {
		work_announce(work, "SKIP");
		result = write_placeholder(work);
	}
	if (result == RESULT_MADE && !job->rule->symlink && !stat_cached(work->product)->size) {
		work->advice =
			"the tool reported success, but wrote nothing; see make kernels-doctor";
		result = RESULT_BROKEN;
	}
	if (result == RESULT_REJECTED || result == RESULT_BROKEN)
		return work_fail(work, result);
	work_announce(work, NULL);
	work->record.status = result == RESULT_SKIPPED ? STATUS_SKIPPED : STATUS_BUILT;
	for (size_t i = 0; i < job->parts.count; i++)
		if (job_record(job->parts.items[i])->partial)
			work->record.partial = job->config->only.key;
	/* Kernels that only trap would give false figures. The checks come when it is completed. */
	if (result != RESULT_SKIPPED && job->rule->check && !work->record.partial)
		job->rule->check(work, &verdict);
	work->record.warnings = verdict.unchecked;
	work->journal.diagnostics = buffer_text(&work->log);
	if (job->staleness != STALE_CHECKS)
		journal_save(job->config->state, job->id, &work->journal);
	if (verdict.failures.count && work->excused)
		return work_conclude(work, excuse(work, &verdict));
	if (verdict.failures.count)
		return work_refuse(work, &verdict);
	if (!publish(work, job->path))
		return work_fail(work, work_cannot_write(work, job->path));

	if (job_runs_tools(job))
		invocation_save(job);
	unlink(job_held_path(job));
	if (result != RESULT_SKIPPED)
		unlink(log_path(work->job->config->state, job->id));
	if (result == RESULT_MADE && !job->rule->alias)
		progress_add(EVENT_BUILT);
	print_log(work, NULL);
	job->record = &work->record;

	struct list warnings = job_warnings(job);
	for (size_t i = 0; i < warnings.count; i++)
		warn("%s", warnings.items[i]);
	job->record = NULL;
	return true;
}

static bool work_begin(struct work *work)
{
	const struct job *job = work->job;
	const char *temporary = getenv("TMPDIR");

	work->folder = job_temporary(job, NULL);
	work->product = job_draft(job);
	if (job_runs_tools(job))
		work->command = job->rule->command(job);
	work->record = job_new_record(job, NULL);
	work->record.started = clock_ms();
	job_keys(job, work->record.keys);
	/* A launcher may start a server, which must not keep a folder that goes with this job. */
	list_extend(&work->environment,
	            launcher_name(job) ? &job->config->environment : job_environment(job));
	if (launcher_name(job) && temporary && access(temporary, W_OK) != 0)
		list_add(&work->environment, "TMPDIR");
	remove_tree(work->folder);
	if (!make_folders(work->folder) || !make_folders(path_folder(work->product)))
		return false;
	work->began = stat_cached(work->folder)->changed;
	for (size_t i = 0; i < work->command.file_paths.count; i++) {
		const char *text = work->command.file_texts.items[i];

		if (!file_write(work->command.file_paths.items[i], text, strlen(text)))
			return false;
	}
	return true;
}

static uint64_t memory_budget(const struct job *job)
{
	uint64_t at_start = job->config->request->planned.memory;

	return job->config->memory ? job->config->memory
	       : at_start          ? at_start
	                           : machine_free_memory();
}

/* Only a declaration gives us a name. A host's rule can go on with the file that has it now. */
static bool yield_to_foreign_file(const struct job *job)
{
	bool asked = list_has(&job->config->goals, job->path);

	(asked ? complain : warn)("%s is not built from %s, since a file that kernels.mk did not "
	                          "write, or that was edited, has that name; remove it, or choose "
	                          "another BUILD_DIR",
	                          job->path, job->unit->source);
	return !asked;
}

bool job_execute(struct job *job, const struct jobs *all)
{
	struct work work = {.job = job};

	slots_open(job->config->state);
	slots_claim(job->id, true);
	jobs_forget(all);
	if (job_examine(job) == UP_TO_DATE) {
		jobs_refresh(all);
		return true;
	}

	struct claim claim = job_claim(job);
	if (job->extra && owner_is_foreign(job->path, &claim))
		return yield_to_foreign_file(job);

	history_note_work(job->config->request, job->config->state);
	bool heavy = job_runs_tools(job);
	if (job->config->verbose > 1)
		job->why = invocation_why(job);
	if (job->rule->compiles)
		sccache_choose_folder(job);
	sccache_admit(job);
	if (heavy)
		slots_enter(job->record->peak, memory_budget(job));

	uint64_t began = stopwatch_ms();
	enum result result =
		work_begin(&work) ? produce(&work) : work_cannot_write(&work, work.folder);
	work.record.duration = stopwatch_ms() - began;
	/* These two order and admit the next compile, which may have every step to run. */
	if (work.spared && work.record.duration < job->record->duration)
		work.record.duration = job->record->duration;
	if (work.spared && work.record.peak < job->record->peak)
		work.record.peak = job->record->peak;
	if (work.unmeasured)
		work.record.peak = job->record->peak;
	if (heavy)
		slots_leave(job->rule->compiles && result == RESULT_MADE ? work.record.peak : 0);
	if (job->rule->compiles)
		progress_add(EVENT_COMPILED);

	bool passed = !process_interrupted() && work_conclude(&work, result);
	remove_tree(work.folder);
	byproducts_drop_draft(job);
	if (process_interrupted())
		raise(process_interrupted());
	return passed;
}

/* With no reason, the job is not said to have failed. */
static void withdraw(struct job *job, const char *reason)
{
	struct record record = job_new_record(job, reason);

	if (job->withdrawn || (!reason && job_record(job)->status == STATUS_FAILED))
		return;
	job->withdrawn = true;
	history_keep(job, job_record(job));
	output_remove(job->config, job->id);
	/* Nobody asked for it, so it has not failed, and the next build would not clear that. */
	if (reason && !job->dormant)
		record_save(job->config->state, &record);
	for (size_t i = 0; i < job->users.count; i++)
		withdraw(job->users.items[i], reason);
}

void job_withdraw_users(struct job *job, const struct jobs *all)
{
	const char *reason = concat(job_title(job), " failed", NULL);
	const struct record *record = job_record(job);

	for (size_t i = 0; i < job->users.count; i++)
		withdraw(job->users.items[i], reason);
	/*
	 * Make may stop before it gets to the source's other outputs. One with other settings may
	 * well compile, and an undeclared output speaks for itself alone.
	 */
	reason = record->reason ? record->reason : reason;
	for (size_t i = 0; job->rule->compiles && i < all->count; i++) {
		struct job *sibling = all->items[i];

		if (sibling != job && sibling->rule->compiles &&
		    equal(sibling->unit->path, job->unit->path) && !record->held && !job->extra &&
		    slots_claim(sibling->id, false) && job_examine(sibling) >= STALE_INPUTS)
			withdraw(sibling, sibling->unit == job->unit ? reason : NULL);
	}
}
