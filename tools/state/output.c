#include "state/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "compiler/host.h"
#include "config/tool_words.h"

/* Where the job's flags have the compiler write. Whatever else appears there is not its doing. */
static struct list byproduct_paths(const struct job *job)
{
	const struct unit *unit = job->unit;
	const char *stem = path_join(path_folder(job->path), path_stem(job->path));
	struct list words = flags_for_compiler(&unit->flags), paths = {0};

	list_extend(&words, packager_flags(job));
	list_extend(&words, &unit->host_flags);
	list_extend(&words, &unit->try_flags);
	words = host_words_byproducts(&words);
	for (size_t i = 0; i < words.count && !job->rule->image; i++)
		if (*words.items[i])
			list_add(&paths, concat(stem, words.items[i], NULL));
	if (!job->rule->by_host && flags_have(&unit->flags, MEANS_TRACE))
		list_add(&paths, concat(job->path, ".json", NULL));
	return paths;
}

/* Only compilers use the other extensions. */
static bool is_users_json(const char *path)
{
	const char *text = ends_with(path, ".json") ? file_text(path) : NULL;

	return text && !strstr(text, "\"traceEvents\"");
}

const char *byproducts_obstacle(const struct job *job)
{
	struct list paths = job_writes_byproducts(job) ? byproduct_paths(job) : (struct list){0};

	for (size_t i = 0; i < paths.count; i++)
		if (is_users_json(paths.items[i]))
			return format("its time trace would replace %s, which kernels.mk did not "
			              "write; rename that file, or choose another BUILD_DIR",
			              paths.items[i]);
	return NULL;
}

void byproducts_record(const struct job *job, int64_t began, struct record *record)
{
	if (!job_writes_byproducts(job))
		return;

	const char *stem = path_join(path_folder(job->path), path_stem(job->path));
	/* nvcc's time trace has the whole name of the draft before its own extension. */
	const char *trace = concat(job_draft(job), ".json", NULL),
		   *named = concat(job->path, ".json", NULL);
	struct list paths = byproduct_paths(job);

	if (file_exists(trace) && !is_users_json(named))
		owner_replace(named, &(struct claim){.declared = true}, trace);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];

		stat_again(path);
		if (stat_cached(path)->exists && stat_cached(path)->changed >= began &&
		    !is_users_json(path))
			stamped_add(&record->byproducts, path, stamp_take(path));
	}

	/* With no path of its own, -fprofile-use reads the counts that lie there. */
	struct command command = job->rule->command(job);
	struct list words = command_words(&command, WORDS_ALL);
	const char *counts = concat(stem, ".gcda", NULL), *text = list_join(&words, " ");
	if (strstr(text, "-fprofile-use") || strstr(text, "-fbranch-probabilities"))
		stamped_add(&record->inputs, counts, stamp_take(counts));
}

void byproducts_remove(const struct record *record)
{
	for (size_t i = 0; i < record->byproducts.count; i++) {
		const struct stamped_file *file = &record->byproducts.items[i];

		owner_remove(file->path, &(struct claim){.content = file->stamp.content});
	}
}

void byproducts_drop_draft(const struct job *job)
{
	const char *draft = job_draft(job);

	if (!job_writes_byproducts(job))
		return;
	stat_again(draft);
	owner_remove(draft, &(struct claim){.content = stamp_take(draft).content});
}

char *log_path(const char *state, const char *id)
{
	return layout_path(state, STATE_LOGS, concat(id, ".log", NULL));
}

static void output_remove_file(const struct configuration *config, const struct record *record)
{
	const char *path = path_join(config->build, record->file);
	struct claim claim = record_claim(record, config->build);

	byproducts_remove(record);
	/* Objects in the state folder are ours by their place. */
	if (layout_is_private(record->file))
		unlink(path);
	else if (!owner_remove(path, &claim) && errno == EEXIST && claim.content)
		warn("%s has changed since it was built, so it stays", path);
	owner_remove_folders(config->build, record->file);
}

void output_remove(const struct configuration *config, const char *id)
{
	const char *kept = layout_path(config->state, STATE_KEPT, NULL);
	struct list names = folder_names(kept);
	struct record record;

	if (record_salvage(config->state, id, &record))
		output_remove_file(config, &record);
	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], id))
			unlink(path_join(kept, names.items[i]));
	unlink(log_path(config->state, id));
	unlink(layout_path(config->state, STATE_JOURNALS, id));
	unlink(layout_path(config->state, STATE_INVOCATIONS, id));
	unlink(record_path(config->state, id));
}

struct claim job_claim(const struct job *job)
{
	struct record record;

	record_salvage(job->config->state, job->id, &record);
	return record_claim(&record, job->config->build);
}

struct list job_warnings(const struct job *job)
{
	const struct record *record = job->record;
	struct list warnings = {0};

	if (job->rule->alias)
		return warnings;
	if (record->status == STATUS_SKIPPED && !job->toolkit->problem &&
	    (job->rule->compiles || !layout_is_private(job->file)))
		list_add(&warnings,
		         format("skipped %s: %s%s", job_title(job), record->reason,
		                job->skip || !job->rule->compiles
		                        ? ""
		                        : concat("\n  the whole log is in ",
		                                 log_path(job->config->state, job->id), NULL)));
	for (size_t i = 0; i < record->warnings.count; i++)
		list_add(&warnings, format("%s: %s", job_title(job), record->warnings.items[i]));
	return warnings;
}
