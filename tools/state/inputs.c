#include "state/inputs.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/depfile.h"
#include "compiler/launcher.h"
#include "compiler/lookups.h"

struct gathering {
	struct stamped project, system;
	struct map seen;
	struct map known; /* the stamps in the last record, by path */
	int64_t began;
};

/* A file that still has its recorded metadata need not be read again, and some are hundreds of MB.
 */
static void gather_recall(struct gathering *gathering, const struct stamped *files)
{
	for (size_t i = 0; files && i < files->count; i++)
		if (files->items[i].stamp.metadata)
			map_put(&gathering->known, files->items[i].path, &files->items[i].stamp);
}

/* The answer is remembered, since asking replaces the status that it was compared with. */
static bool was_edited(const char *path, int64_t began)
{
	static struct map edited;
	bool differs = stat_again(path);
	int64_t changed = stat_cached(path)->changed;

	/* A time past our own clock is another machine's, and says nothing. */
	if (differs || (changed > began && changed / 1000000 <= (int64_t)clock_ms() + 20))
		map_mark(&edited, path);
	return map_get(&edited, path);
}

static void gather_file(struct gathering *gathering, struct stamped *files, const char *path)
{
	const struct stamp *known = map_get(&gathering->known, path);

	if (was_edited(path, gathering->began) || !stat_cached(path)->exists)
		stamped_add(files, path, (struct stamp){0, CONTENT_UNKNOWN});
	else
		stamped_add(files, path,
		            known && known->metadata == stat_cached(path)->stamp.metadata
		                    ? *known
		                    : stamp_take(path));
}

static void gather(struct gathering *gathering, struct stamped *files, const char *path,
                   bool was_read)
{
	bool absent = !was_read && !stat_cached(path)->exists;

	/* System headers are tried in hundreds of places, and one missing folder covers many. */
	while (absent && files == &gathering->system && !stat_cached(path_folder(path))->exists &&
	       !equal(path, path_folder(path)))
		path = path_folder(path);
	if (!map_mark(&gathering->seen, path))
		return;
	if (absent)
		stamped_add(files, path, (struct stamp){0, CONTENT_ABSENT});
	else
		gather_file(gathering, files, path);
}

static void gather_headers(struct gathering *gathering, const struct job *job,
                           const struct list *read)
{
	struct lookups lookups = lookups_of(job, read);

	/* One that went away during the compile must not pass for a path that was tried in vain. */
	for (size_t i = 0; i < read->count; i++)
		if (!stat_cached(read->items[i])->exists)
			gather(gathering, &gathering->project, read->items[i], true);
	for (size_t i = 0; i < lookups.own.count; i++)
		gather(gathering, &gathering->project, lookups.own.items[i], false);
	/* In order of name, so that sources with the same headers share one set. */
	list_sort(&lookups.shared);
	for (size_t i = 0; i < lookups.shared.count; i++)
		gather(gathering, &gathering->system, lookups.shared.items[i], false);
}

/* The records are read anew, since a job's parts were made after it was planned. */
static void gather_for_link(struct gathering *gathering, const struct job *job)
{
	for (size_t i = 0; i < job->parts.count; i++) {
		const struct job *part = job->parts.items[i];
		struct record record;

		if (part->rule->archive)
			gather_for_link(gathering, part);
		else if (part->rule->by_host && record_load(job->config->state, part->id, &record))
			for (size_t j = 0; j < record.for_link.count; j++)
				gather(gathering, &gathering->project, record.for_link.items[j],
				       false);
	}
}

static struct list toolkit_programs(const struct job *job)
{
	const struct stamped *programs = &job->toolkit->programs;
	struct list paths = {0};

	for (size_t i = 0; job_runs_tools(job) && i < programs->count; i++)
		if (!stat_cached(programs->items[i].path)->folder)
			list_add(&paths, programs->items[i].path);
	return paths;
}

bool inputs_record(const struct job *job, const struct list *files, const struct list *others,
                   int64_t began, struct record *record)
{
	const char *state = job->config->state;
	struct gathering gathering = {.began = began};
	struct list assembled = job->rule->compiles ? assembler_lookups(job) : (struct list){0};
	struct list programs = toolkit_programs(job);

	gather_recall(&gathering, &job->record->inputs);
	gather_recall(&gathering,
	              job->record->system ? system_set_load(state, job->record->system) : NULL);
	for (size_t i = 0; i < job->parts.count; i++)
		gather(&gathering, &gathering.project, job->parts.items[i]->path, true);
	if (job->rule->binary && !job->rule->archive)
		gather_for_link(&gathering, job);
	if (files && files->count)
		gather_headers(&gathering, job, files);
	for (size_t i = 0; job->rule->compiles && i < job->unit->needs.count; i++)
		if (stat_cached(job->unit->needs.items[i])->exists)
			gather(&gathering, &gathering.project, job->unit->needs.items[i], true);
	for (size_t i = 0; job->rule->compiles && i < job->unit->flag_files.count; i++)
		gather(&gathering, &gathering.project, job->unit->flag_files.items[i], false);
	for (size_t i = 0; i < assembled.count; i++)
		gather(&gathering, &gathering.project, assembled.items[i], false);
	/* The record's key has these as they were before the job, and they may be put back. */
	for (size_t i = 0; i < programs.count; i++)
		if (was_edited(programs.items[i], began))
			gather(&gathering, &gathering.project, programs.items[i], true);
	for (size_t i = 0; others && i < others->count; i++) {
		const char *path = others->items[i];
		bool ours = *path != '/' || path_below(path, job->config->build) ||
		            path_below(path, working_folder());

		gather(&gathering, ours ? &gathering.project : &gathering.system, path, false);
	}
	record->inputs = gathering.project;
	record->system = gathering.system.count ? system_set_save(state, &gathering.system) : NULL;
	return record->system || !gathering.system.count;
}

static struct list needed_files(const struct unit *unit)
{
	struct list files = {0};

	list_extend(&files, &unit->needs);
	list_extend(&files, &unit->flag_files);
	return files;
}

bool inputs_were_edited(const struct job *job, const struct list *more)
{
	struct list files = needed_files(job->unit), programs = toolkit_programs(job);

	list_extend(&files, &programs);
	if (more)
		list_extend(&files, more);
	for (size_t i = 0; i < files.count; i++)
		if (!stat_cached(files.items[i])->folder &&
		    was_edited(files.items[i], job_began(job)))
			return true;
	return false;
}

static size_t add_existing(struct list *files, const struct list *paths)
{
	size_t before = files->count;

	for (size_t i = 0; i < paths->count; i++)
		if (stat_cached(paths->items[i])->exists)
			list_add(files, paths->items[i]);
	return files->count - before;
}

static bool may_read_in_assembly(const struct search *search, const struct list *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (includes_of(files->items[i], true)->may_read_in_assembly)
			return true;
	return mentions_assembler_input(search->words);
}

static char *spoiled_mark(const struct job *job, const struct forecast *forecast)
{
	return layout_path(job->config->state, STATE_SPOILED, hash_name(forecast->needed));
}

/* An entry cannot be taken out of a cache, so the mark's content goes into that key from now on. */
void inputs_check_cache(const struct job *job, const struct forecast *forecast)
{
	const char *now = hash_name(clock_ms());

	if (launcher_may_cache(job) && inputs_were_edited(job, NULL))
		file_replace(spoiled_mark(job, forecast), now, strlen(now));
}

struct forecast inputs_prepare(const struct job *job, struct command *command,
                               struct list *environment)
{
	bool cached = launcher_may_cache(job), assembles = rule_has_host_code(job->rule);
	bool reports = assembles && assembler_can_report(job, command);
	/* Where the compile itself will tell all, the project's files are enough. */
	bool thorough = cached || (assembles && !reports);
	struct search search = search_of(job);
	struct include_scan scan = scan_includes(job, thorough ? SCAN_SYSTEM : SCAN_PROJECT);
	struct unreported more = unreported_inputs(
		job, &search, &scan.files, thorough && scan.computed ? ASK_ALWAYS : ASK_IF_NEEDED);
	struct list needed = needed_files(job->unit), found = scan.files;
	struct forecast forecast = {0};

	if (cached) {
		struct list named = driver_files(job, command);

		list_extend(&needed, &named);
	}
	for (size_t i = 0; i < needed.count; i++)
		forecast.needed = hash_number(forecast.needed, stamp_take(needed.items[i]).content);
	list_extend(&found, &more.probes.entered);

	bool suspect = assembles && thorough && may_read_in_assembly(&search, &found);
	bool precompiled = add_existing(&found, &more.precompiled);
	add_existing(&found, &more.probes.own);
	add_existing(&found, &more.probes.shared);
	/* A cache knows of neither kind of file, and would not have them listed. */
	if (cached && (suspect || precompiled))
		launcher_bypass(environment);
	else if (cached)
		launcher_configure(job, &found,
		                   forecast.needed +
		                           stamp_take(spoiled_mark(job, &forecast)).content,
		                   environment);
	if (reports && (suspect || !cached))
		assembler_request_report(job, command);
	forecast.assembled_unseen = suspect && !reports && !assembler_ask(job, command);
	forecast.precompiled = precompiled && job->toolkit->host_family == HOST_GCC;
	if (forecast.precompiled)
		command_add(command, WORD_PLUMBING, "-fpch-deps", NULL);
	return forecast;
}
