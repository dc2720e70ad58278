#include "state/stale.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/command.h"

struct record *job_record(struct job *job)
{
	if (!job->record) {
		job->record = allocate(sizeof(*job->record));
		record_load(job->config->state, job->id, job->record);
	}
	return job->record;
}

struct record job_new_record(const struct job *job, const char *reason)
{
	return (struct record){.file = job->file,
	                       .owner = job->config->owner,
	                       .status = STATUS_FAILED,
	                       .extra = job->extra,
	                       .reason = reason};
}

char *job_held_path(const struct job *job)
{
	return layout_path(job->config->state, STATE_KEPT,
	                   concat(job->id, ".held", path_extension(job->file), NULL));
}

void job_keys(const struct job *job, uint64_t keys[BY_COUNT])
{
	const struct rule *rule = job->rule;
	bool runs_tools = job_runs_tools(job);
	struct command command = runs_tools ? rule->command(job) : (struct command){0};
	uint64_t key = hash_list(hash_text(0, job->skip ? job->skip : ""), &command.file_texts);

	key = command_hash_processor(command_hash(key, &command, WORDS_DECISIVE), &command);
	keys[BY_COMMAND] = rule->key && (runs_tools || !rule->command) ? rule->key(job, key) : key;
	keys[BY_ARCHS] = command_hash(0, &command, WORD_ARCH);
	keys[BY_TOOLCHAIN] = runs_tools ? job->toolkit->identity : 0;
	keys[BY_ENVIRONMENT] = runs_tools ? job->config->environment_key : 0;
	keys[BY_CHECKS] = runs_tools && rule->checks_key ? rule->checks_key(job) : 0;
	keys[BY_MEMBERS] = 0;
	for (size_t i = 0; i < job->parts.count; i++)
		keys[BY_MEMBERS] = hash_text(keys[BY_MEMBERS], job->parts.items[i]->file);
	free(command.words);
}

static enum staleness because(struct job *job, enum staleness staleness, const char *why)
{
	job->why = why;
	return job->staleness = staleness;
}

static const char *skip_to_retry(const struct job *job)
{
	if (job->record->status != STATUS_SKIPPED || job->skip || !job->rule->compiles)
		return NULL;
	if (!job->unit->optional)
		return "it was skipped, and is no longer optional";
	if (job->record->retry)
		return "it was skipped, and the cause may have gone";
	return goal_that_retries(job->config->request)
	               ? concat(goal_that_retries(job->config->request), " asks for it", NULL)
	               : NULL;
}

/* Why the job must run whatever its record holds, or NULL. */
static const char *record_set_aside(const struct job *job)
{
	if (job->record->status == STATUS_NONE)
		return "it has no record of a build";
	if (job->config->always)
		return "make -B asks for it";
	return job->record->status == STATUS_FAILED && !job->record->held ? "it failed last time"
	                                                                  : NULL;
}

bool job_keys_changed(struct job *job)
{
	const struct record *record = job_record(job);
	uint64_t keys[BY_COUNT];

	if (record_set_aside(job))
		return false;
	job_keys(job, keys);
	return memcmp(keys, record->keys, BY_CHECKS * sizeof(*keys)) != 0;
}

static const char *command_change(const struct job *job)
{
	struct command command =
		job_runs_tools(job) ? job->rule->command(job) : (struct command){0};
	bool native = command_hash_processor(0, &command);

	free(command.words);
	return native ? "the command changed, or the processor that it calls native"
	              : "the command changed";
}

enum staleness job_examine(struct job *job)
{
	static const char *const changes[BY_CHECKS] = {
		[BY_ARCHS] = "the archs changed",
		[BY_TOOLCHAIN] = "nvcc or the host compiler changed",
		[BY_ENVIRONMENT] = "a variable that the compilers read changed",
		[BY_MEMBERS] = "its members changed",
	};
	struct record *record = job_record(job);
	uint64_t keys[BY_COUNT];
	const char *why;

	if ((why = record_set_aside(job)))
		return because(job, STALE_WHOLLY, why);
	job_keys(job, keys);
	for (size_t i = BY_CHECKS; i--;)
		if (keys[i] != record->keys[i])
			return because(job, STALE_WHOLLY,
			               i == BY_COMMAND ? command_change(job) : changes[i]);
	if (record->incomplete && job_runs_tools(job))
		return because(job, STALE_WHOLLY,
		               "an earlier release built it, and watched fewer files");
	if (record->partial && record->partial != job->config->only.key)
		return because(job, STALE_WHOLLY, "KERNELS_ONLY left kernels out of it");
	if ((why = skip_to_retry(job)))
		return because(job, STALE_WHOLLY, why);

	const char *product = record->held ? job_held_path(job) : job->path;
	if (!stamp_holds(product, &record->output, &record->touched))
		return because(job, STALE_WHOLLY,
		               stat_cached(product)->exists ? "the output was altered"
		                                            : "the output is missing");

	if (record->status == STATUS_BUILT && job_cannot_run(job))
		return because(job, STALE_WHOLLY, "it is no longer executable");

	const struct stamped_file *changed = stamped_changed(&record->byproducts, &record->touched);
	if (changed)
		return because(job, STALE_WHOLLY, describe_change(changed));
	changed = stamped_changed(&record->inputs, &record->touched);
	if (changed)
		return because(job, STALE_INPUTS, describe_change(changed));
	if (record->system && (why = system_set_change(job->config->state, record->system)))
		return because(job, STALE_INPUTS, why);
	if (record->provenance && record->provenance != provenance_hash(&record->dated))
		return because(
			job, STALE_INPUTS,
			"its debug information names another folder, or a source's old time");
	if (record->held)
		return because(job, STALE_CHECKS, "it failed a check last time");
	if (keys[BY_CHECKS] != record->keys[BY_CHECKS] && record->status == STATUS_BUILT)
		return because(job, STALE_CHECKS, "its checks changed");
	if (record->flaw && job->config->strict)
		return because(job, STALE_CHECKS, "KERNELS_STRICT refuses what it was warned of");
	/* It may have been skipped for a budget. */
	if (keys[BY_CHECKS] != record->keys[BY_CHECKS] && job_may_break_budget(job))
		return because(job, STALE_WHOLLY, "its checks changed");
	return because(job, UP_TO_DATE, NULL);
}

void jobs_examine(const struct jobs *jobs)
{
	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = jobs->items[i];

		if (job->staleness == NOT_EXAMINED)
			job_examine(job);
		for (size_t j = 0; job->staleness == UP_TO_DATE && j < job->parts.count; j++)
			if (job->parts.items[j]->staleness != UP_TO_DATE)
				because(job, STALE_INPUTS,
				        concat(job_title(job->parts.items[j]), " may change",
				               NULL));
	}
}

void jobs_refresh(const struct jobs *jobs)
{
	for (size_t i = 0; i < jobs->count; i++) {
		const struct job *job = jobs->items[i];
		struct record *record = job->record;

		system_sets_refresh(job->config->state);
		if (job->staleness != UP_TO_DATE ||
		    (!record->touched && record->extra == job->extra &&
		     record->owner == job->config->owner))
			continue;
		record->owner = job->config->owner;
		record->extra = job->extra;
		record->touched = false;
		record_save(job->config->state, record);
	}
}

void jobs_forget(const struct jobs *jobs)
{
	stat_cache_clear();
	system_sets_forget();
	for (size_t i = 0; i < jobs->count; i++) {
		jobs->items[i]->record = NULL;
		jobs->items[i]->staleness = NOT_EXAMINED;
	}
}

uint64_t job_expected_time(struct job *job)
{
	const struct record *record = job_record(job);

	if (record->duration || !job->rule->compiles)
		return record->duration;
	return (300 + stat_cached(job->unit->path)->size / 16) *
	       (job->archs.count ? job->archs.count : 1);
}
