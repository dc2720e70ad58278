#include "build/execute.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "build/inputs.h"
#include "build/machine.h"
#include "build/progress.h"
#include "build/slots.h"
#include "build/stale.h"
#include "build/work.h"

static char *log_path(const char *state, const char *id)
{
	return concat(state, "/logs/", id, ".log", NULL);
}

static void output_remove_file(const struct build_options *options, const struct record *record)
{
	const char *path = path_join(options->build, record->file);
	struct claim claim = record_claim(record, options->build);

	/* Objects in the state folder are ours by their place. */
	if (starts_with(record->file, ".kmk/"))
		unlink(path);
	else if (!owner_remove(path, &claim) && errno == EEXIST && claim.content)
		warn("%s has changed since it was built, so it stays", path);
	for (const char *at = path_folder(record->file); !equal(at, "."); at = path_folder(at))
		rmdir(path_join(options->build, at));
}

void output_remove(const struct build_options *options, const char *id)
{
	const char *kept = path_join(options->state, "kept");
	struct list names = folder_names(kept);
	struct record record;

	if (record_salvage(options->state, id, &record))
		output_remove_file(options, &record);
	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], id))
			unlink(path_join(kept, names.items[i]));
	unlink(log_path(options->state, id));
	unlink(record_path(options->state, id));
}

/* The evidence that the file at the job's path is the one that it last published. */
static struct claim job_claim(const struct plan *plan, const struct job *job)
{
	struct record record;

	record_salvage(plan->options.state, job->id, &record);
	return record_claim(&record, plan->options.build);
}

struct list job_warnings(const struct plan *plan, const struct job *job)
{
	const struct record *record = job->record;
	struct list warnings = {0};

	if (job_is_quiet(job) || plan->skip_all)
		return warnings;
	if (record->status == STATUS_SKIPPED && job->kind != JOB_DEVICE_LINK)
		list_add(&warnings,
		         format("skipped %s: %s%s", job_title(job), record->reason,
		                job->skip || !job_compiles(job)
		                        ? ""
		                        : concat("\n  the whole log is in ",
		                                 log_path(plan->options.state, job->id), NULL)));
	for (size_t i = 0; i < record->warnings.count; i++)
		list_add(&warnings, format("%s: %s", job_title(job), record->warnings.items[i]));
	return warnings;
}

static const char *failure_reason(struct work *work, enum result result)
{
	const char *error = first_error(buffer_text(&work->log));

	if (work->advice && (result == RESULT_BROKEN || !error))
		return work->advice;
	return error ? error : "the tool failed without an error line; see make kernels-doctor";
}

static enum result write_placeholder(struct work *work)
{
	const char *text = work->job->kind == JOB_PTX ? "// This kernel was skipped.\n" : "";

	unlink(work->product);
	return file_write(work->product, text, strlen(text))
	               ? RESULT_SKIPPED
	               : work_cannot_write(work, work->product);
}

static enum result write_embedding(struct work *work, source_writer *write_source)
{
	const struct job *job = work->job;
	struct buffer text = {0};
	struct list images = {0};

	work_announce(work, NULL);
	for (size_t i = 0; i < job->needs.count; i++) {
		job_record(work->plan, job->needs.items[i]);
		list_add(&images, job->needs.items[i]->path);
	}
	write_source(work->plan, job, &text);
	if (file_write(work->product, text.data, text.size) &&
	    inputs_record(work->plan, job, &images, NULL, work->began, &work->record))
		return RESULT_MADE;
	return work_cannot_write(work, work->product);
}

static enum result tolerate(struct work *work)
{
	const char *path = log_path(work->plan->options.state, work->job->id);

	work->record.reason = failure_reason(work, RESULT_REJECTED);
	if (!file_replace(path, work->log.data, work->log.size))
		return work_cannot_write(work, path);
	work->log = (struct buffer){0};
	return RESULT_SKIPPED;
}

static enum result produce(struct work *work, source_writer *write_source)
{
	const struct job *job = work->job;

	if (job->skip) {
		work->record.reason = job->skip;
		return RESULT_SKIPPED;
	}
	if (job->need == NEED_CHECKS) {
		work_announce(work, "CHECK");
		work->record.inputs = job->record->inputs;
		work->record.system = job->record->system;
		work->record.preprocessed = job->record->preprocessed;
		return RESULT_SAME;
	}
	if (job->kind == JOB_EMBED)
		return write_embedding(work, write_source);
	if (!job_compiles(job))
		return link_job(work);

	enum result result = compile_job(work);
	return result == RESULT_REJECTED && job->unit->optional ? tolerate(work) : result;
}

static void describe_product(struct work *work)
{
	struct buffer bytes = {0};
	struct archs archs = {0};

	file_read(work->product, &bytes);
	work->record.size = bytes.size;
	work->record.sha256 = sha256_hex(bytes.data, bytes.size);
	buffer_free(&bytes);
	if (work->record.status != STATUS_SKIPPED && work->job->kind != JOB_EMBED &&
	    work->job->kind != JOB_HOST && gate_archs(work->product, &archs)) {
		struct list names = archs_names(&archs);

		work->record.archs = list_join(&names, " ");
	}
}

/* A product that equals the old output leaves it alone, so that nothing made from it reruns. */
static bool publish(struct work *work, const char *path)
{
	const char *state = work->plan->options.state;
	struct record intent = job_new_record(work->plan, work->job, "the build was cut short");
	struct claim claim = job_claim(work->plan, work->job);

	claim.declared = !work->job->extra || work->record.held;
	describe_product(work);
	sight_again(path);
	sight_again(work->product);
	intent.output.content = stamp_take(work->product).content;
	/* So that kernels-clean knows of the output, should we die before the true record. */
	if (!claim.content && !work->record.held && !record_save(state, &intent))
		return false;
	if ((work->job->kind == JOB_SONAME || stamp_take(path).content != intent.output.content) &&
	    !owner_replace(path, &claim, work->product))
		return false;
	work->record.output = (struct stamp){sight(path)->stamp.look, stamp_take(path).content};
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
	struct record record = job_new_record(work->plan, job, failure_reason(work, result));

	record.duration = job->record->duration;
	record.peak = work->record.peak;
	remove_tree(work->folder);
	output_remove(&work->plan->options, job->id);
	record_save(work->plan->options.state, &record);
	print_log(work, format("%s %s%s%s", job_compiles(job) ? job->unit->source : job_title(job),
	                       job_compiles(job)              ? "did not compile"
	                       : job->kind == JOB_DEVICE_LINK ? "failed its device link"
	                                                      : "could not be made",
	                       work->advice || !first_error(work->log.data) ? ": " : "",
	                       work->advice                  ? work->advice
	                       : first_error(work->log.data) ? ""
	                                                     : record.reason));
	return false;
}

/* The product is held back, so that a new limit can be checked without a compile. */
static bool work_refuse(struct work *work, const struct verdict *verdict)
{
	struct claim claim = job_claim(work->plan, work->job);

	work->record.status = STATUS_FAILED;
	work->record.held = true;
	work->record.reason = verdict->failures.items[0];
	publish(work, job_held_path(work->plan, work->job));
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
	work->product = old->held ? job_held_path(work->plan, work->job) : work->job->path;
	work->record.started = old->started;
	work->record.duration = old->duration;
	work->record.peak = old->peak;
	work->record.kept = old->kept;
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
	if (result == RESULT_MADE && job->kind != JOB_SONAME && !sight(work->product)->size) {
		work->advice =
			"the tool reported success, but wrote nothing; see make kernels-doctor";
		result = RESULT_BROKEN;
	}
	if (result >= RESULT_REJECTED)
		return work_fail(work, result);
	work_announce(work, NULL);
	work->record.status = result == RESULT_SKIPPED ? STATUS_SKIPPED : STATUS_BUILT;
	if (result != RESULT_SKIPPED)
		verdict = check_product(work, work->product);
	work->record.warnings = verdict.unchecked;
	if (verdict.failures.count)
		return work_refuse(work, &verdict);
	if (!publish(work, job->path))
		return work_fail(work, work_cannot_write(work, job->path));

	unlink(job_held_path(work->plan, job));
	if (result != RESULT_SKIPPED)
		unlink(log_path(work->plan->options.state, job->id));
	if (result == RESULT_MADE && !job_is_quiet(job))
		progress_add(EVENT_BUILT);
	print_log(work, NULL);
	job->record = &work->record;

	struct list warnings = job_warnings(work->plan, job);
	for (size_t i = 0; i < warnings.count; i++)
		warn("%s", warnings.items[i]);
	job->record = NULL;
	return true;
}

static bool work_begin(struct work *work)
{
	const struct plan *plan = work->plan;
	const struct job *job = work->job;
	const char *temporary = getenv("TMPDIR");

	work->folder = concat(plan->options.state, "/temporary/", job->id, NULL);
	work->product = concat(work->folder, "/kmk-output", path_extension(job->file), NULL);
	work->record = job_new_record(plan, job, NULL);
	work->record.started = clock_ms();
	job_keys(plan, job, work->record.keys);
	list_extend(&work->environment, &plan->options.environment);
	/* A launcher may start a server, which must not keep a folder that goes with this job. */
	if (!plan->options.launcher.count)
		list_add(&work->environment, concat("TMPDIR=", work->folder, NULL));
	else if (temporary && access(temporary, W_OK) != 0)
		list_add(&work->environment, "TMPDIR");
	remove_tree(work->folder);
	if (!make_folders(work->folder))
		return false;
	work->began = sight(work->folder)->changed;
	return true;
}

static uint64_t memory_budget(const struct plan *plan)
{
	uint64_t at_start = request_number(".memory");

	return plan->options.memory ? plan->options.memory
	       : at_start           ? at_start
	                            : machine_free_memory();
}

/* Only a declaration gives us a name. A host's rule can go on with the file that has it now. */
static bool yield_to_foreign_file(const struct plan *plan, const struct job *job)
{
	bool asked = list_has(&plan->options.goals, job->path);

	(asked ? complain : warn)("%s is not built from %s, since a file that kernels.mk did not "
	                          "write, or that was edited, has that name; remove it, or choose "
	                          "another BUILD_DIR",
	                          job->path, job->unit->source);
	return !asked;
}

bool job_execute(struct plan *plan, struct job *job, source_writer *write_source)
{
	struct work work = {.plan = plan, .job = job};

	slots_open(plan->options.state);
	slots_claim(job->id, true);
	plan_forget(plan);
	if (job_examine(plan, job) == NEED_NOTHING)
		return true;

	struct claim claim = job_claim(plan, job);
	if (job->extra && owner_is_foreign(job->path, &claim))
		return yield_to_foreign_file(plan, job);

	bool heavy = !job->skip && job->kind < JOB_EMBED;
	if (heavy)
		slots_enter(job->record->peak, memory_budget(plan));
	enum result result = work_begin(&work) ? produce(&work, write_source)
	                                       : work_cannot_write(&work, work.folder);
	work.record.duration = clock_ms() - work.record.started;
	if (heavy)
		slots_leave(job_compiles(job) && result == RESULT_MADE ? work.record.peak : 0);
	if (job_compiles(job))
		progress_add(EVENT_COMPILED);

	bool passed = !process_interrupted() && work_conclude(&work, result);
	remove_tree(work.folder);
	if (process_interrupted())
		raise(process_interrupted());
	return passed;
}

static void withdraw(struct plan *plan, struct job *job, const char *reason)
{
	struct record record = job_new_record(plan, job, reason);

	output_remove(&plan->options, job->id);
	record_save(plan->options.state, &record);
	for (size_t i = 0; i < job->users.count; i++)
		withdraw(plan, job->users.items[i], reason);
}

void job_withdraw_users(struct plan *plan, struct job *job)
{
	const char *reason = concat(job_title(job), " failed", NULL);
	const struct record *record = job_record(plan, job);

	for (size_t i = 0; i < job->users.count; i++)
		withdraw(plan, job->users.items[i], reason);
	/* Make may stop before it gets to them. */
	for (size_t i = 0; job_compiles(job) && i < plan->jobs.count; i++) {
		struct job *sibling = plan->jobs.items[i];

		if (sibling != job && job_compiles(sibling) &&
		    equal(sibling->unit->path, job->unit->path) && !record->held &&
		    slots_claim(sibling->id, false) && job_examine(plan, sibling) >= NEED_INPUTS)
			withdraw(plan, sibling, record->reason ? record->reason : reason);
	}
}
