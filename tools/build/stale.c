#include "build/stale.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "build/command.h"
#include "build/share.h"

struct record *job_record(const struct plan *plan, struct job *job)
{
	if (!job->record) {
		job->record = allocate(sizeof(*job->record));
		record_load(plan->options.state, job->id, job->record);
	}
	return job->record;
}

struct record job_new_record(const struct plan *plan, const struct job *job, const char *reason)
{
	return (struct record){.file = job->file,
	                       .owner = plan->options.owner,
	                       .status = STATUS_FAILED,
	                       .extra = job->extra,
	                       .reason = reason};
}

char *job_held_path(const struct plan *plan, const struct job *job)
{
	return concat(plan->options.state, "/kept/", job->id, ".held", path_extension(job->file),
	              NULL);
}

/* Generated source names the images by their full paths, and says why each skipped one is. */
static uint64_t embedding_key(const struct plan *plan, const struct job *job, uint64_t key)
{
	key = hash_text(hash_text(key, KMK_VERSION), path_absolute(plan->options.build));
	for (size_t i = 0; i < job->needs.count; i++) {
		const char *reason = job_record(plan, job->needs.items[i])->reason;

		key = hash_text(key, reason ? reason : "");
	}
	for (size_t i = 0; i < plan->absent.count; i++)
		key = hash_text(hash_text(key, plan->absent.items[i]->file),
		                plan->absent.items[i]->skip);
	return key;
}

static uint64_t command_key(const struct plan *plan, const struct job *job)
{
	struct list argv = job_command(plan, job);
	uint64_t key = hash_text(job->kind, job->skip ? job->skip : "");

	/* The program counts by its content, not by the path that led to it. */
	for (size_t i = 1; i < argv.count; i++)
		key = hash_text(key, argv.items[i]);
	if (job_compiles(job) && !job->skip) {
		key = hash_text(hash_number(key, job->kind == JOB_PTX && job->unit->optional),
		                job->unit->path);
		key = hash_list(hash_list(key, &job->unit->try_flags), &job->unit->needs);
		key = hash_list(key, &plan->options.launcher);
	}
	if (job->kind == JOB_SHARED) {
		struct list libraries = library_link_flags(job->library);

		key = hash_list(hash_list(key, &libraries), &job->library->ldflags);
		key = hash_list(key, &job->library->exports);
	}
	/* One placeholder is like another, but the copy's record repeats the reason for it. */
	if (job->kind == JOB_COPY && job_record(plan, job->needs.items[0])->reason)
		key = hash_text(key, job->needs.items[0]->record->reason);
	return job->kind == JOB_EMBED ? embedding_key(plan, job, key) : key;
}

static uint64_t checks_key(const struct job *job)
{
	uint64_t key = 0;

	if (job_compiles(job))
		return hash_list(unit_is_linked_later(job->unit)
		                         ? 0
		                         : hash_bytes(0, &job->unit->budget, sizeof(struct budget)),
		                 &job->unit->entries);
	for (size_t i = 0; job->kind == JOB_DEVICE_LINK && i < job->needs.count; i++)
		key = hash_bytes(key, &job->needs.items[i]->unit->budget, sizeof(struct budget));
	if (job->kind == JOB_SHARED || job->kind == JOB_STATIC) {
		key = hash_list(hash_list(key, &job->library->exports), &job->library->entries);
		key = hash_text(key, job->library->verify ? job->library->verify : "");
	}
	return key;
}

void job_keys(const struct plan *plan, const struct job *job, uint64_t keys[BY_COUNT])
{
	bool runs_tools = !job->skip && job->kind < JOB_EMBED;

	keys[BY_COMMAND] = command_key(plan, job);
	keys[BY_TOOLCHAIN] = runs_tools ? plan->toolkit.identity : 0;
	keys[BY_ENVIRONMENT] = runs_tools ? plan->options.environment_key : 0;
	keys[BY_CHECKS] = runs_tools ? checks_key(job) : 0;
	keys[BY_ARCHS] = keys[BY_MEMBERS] = 0;
	for (size_t i = 0; runs_tools && i < job->archs.count; i++) {
		struct arch arch = job->archs.items[i];

		keys[BY_ARCHS] = hash_number(keys[BY_ARCHS],
		                             (uint64_t)(arch.number << 10 | arch.suffix << 2 |
		                                        arch.real << 1 | arch.ptx));
	}
	if (runs_tools && job_compiles(job))
		keys[BY_ARCHS] = share_key(plan, job, keys[BY_ARCHS]);
	for (size_t i = 0; i < job->needs.count; i++)
		keys[BY_MEMBERS] = hash_text(keys[BY_MEMBERS], job->needs.items[i]->file);
}

static enum need because(struct job *job, enum need need, const char *why)
{
	job->why = why;
	return job->need = need;
}

static const char *skip_to_retry(const struct plan *plan, const struct job *job)
{
	if (job->record->status != STATUS_SKIPPED || job->skip || !job_compiles(job))
		return NULL;
	if (!job->unit->optional)
		return "it was skipped, and is no longer optional";
	if (job->record->retry)
		return "it was skipped, and the cause may have gone";
	return list_has(&plan->options.goals, "kernels-retry") ? "kernels-retry asks for it" : NULL;
}

enum need job_examine(const struct plan *plan, struct job *job)
{
	static const char *const changes[BY_CHECKS] = {
		[BY_COMMAND] = "the command changed",
		[BY_ARCHS] = "the archs changed",
		[BY_TOOLCHAIN] = "nvcc or the host compiler changed",
		[BY_ENVIRONMENT] = "a variable that the compilers read changed",
		[BY_MEMBERS] = "its members changed",
	};
	struct record *record = job_record(plan, job);
	uint64_t keys[BY_COUNT];
	bool renewed = false;
	const char *why;

	if (record->status == STATUS_NONE)
		return because(job, NEED_BUILD, "it has no record of a build");
	if (plan->options.always)
		return because(job, NEED_BUILD, "make -B asks for it");
	if (record->status == STATUS_FAILED && !record->held)
		return because(job, NEED_BUILD, "it failed last time");
	job_keys(plan, job, keys);
	for (size_t i = BY_CHECKS; i--;)
		if (keys[i] != record->keys[i])
			return because(job, NEED_BUILD, changes[i]);
	if ((why = skip_to_retry(plan, job)))
		return because(job, NEED_BUILD, why);

	const char *product = record->held ? job_held_path(plan, job) : job->path;
	if (!stamp_holds(product, &record->output, &renewed))
		return because(job, NEED_BUILD,
		               sight(product)->exists ? "the output was altered"
		                                      : "the output is missing");

	const struct stamped_file *changed = stamped_changed(&record->inputs, &renewed);
	if (changed)
		return because(job, NEED_INPUTS, describe_change(changed));
	if (record->system && (why = system_set_change(plan->options.state, record->system)))
		return because(job, NEED_INPUTS, why);
	if (record->held)
		return because(job, NEED_CHECKS, "it failed a check last time");
	if (keys[BY_CHECKS] != record->keys[BY_CHECKS] && record->status == STATUS_BUILT)
		return because(job, NEED_CHECKS, "its checks changed");
	/* Files that were only touched need not be read again next time. */
	if (renewed || record->extra != job->extra || record->owner != plan->options.owner) {
		record->owner = plan->options.owner;
		record->extra = job->extra;
		record_save(plan->options.state, record);
	}
	return because(job, NEED_NOTHING, NULL);
}

void plan_examine(const struct plan *plan)
{
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if (job->need == NEED_UNKNOWN)
			job_examine(plan, job);
		for (size_t j = 0; job->need == NEED_NOTHING && j < job->needs.count; j++)
			if (job->needs.items[j]->need != NEED_NOTHING)
				because(job, NEED_INPUTS,
				        concat(job_title(job->needs.items[j]), " may change",
				               NULL));
	}
}

void plan_forget(const struct plan *plan)
{
	sightings_forget();
	system_sets_forget();
	for (size_t i = 0; i < plan->jobs.count; i++) {
		plan->jobs.items[i]->record = NULL;
		plan->jobs.items[i]->need = NEED_UNKNOWN;
	}
}

uint64_t job_expected_time(const struct plan *plan, struct job *job)
{
	const struct record *record = job_record(plan, job);

	if (record->duration || !job_compiles(job))
		return record->duration;
	return (300 + sight(job->unit->path)->size / 16) *
	       (job->archs.count ? job->archs.count : 1);
}
