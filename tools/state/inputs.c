#include "state/inputs.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/lookups.h"

struct gathering {
	struct stamped project, system;
	struct map seen;
	struct map known; /* the stamps in the last record, by path */
	int64_t began;
};

/* A file that still has its recorded look need not be read again, and some are hundreds of MB. */
static void gather_recall(struct gathering *gathering, const struct stamped *files)
{
	for (size_t i = 0; files && i < files->count; i++)
		if (files->items[i].stamp.look)
			map_put(&gathering->known, files->items[i].path, &files->items[i].stamp);
}

static void gather_file(struct gathering *gathering, struct stamped *files, const char *path)
{
	bool edited = sight_again(path);
	const struct stamp *known = map_get(&gathering->known, path);
	int64_t changed = sight(path)->changed;

	/* A time past our own clock is another machine's, and says nothing. */
	if (changed > gathering->began && changed / 1000000 <= (int64_t)clock_ms() + 20)
		edited = true;
	if (edited || !sight(path)->exists)
		stamped_add(files, path, (struct stamp){0, CONTENT_UNKNOWN});
	else
		stamped_add(files, path,
		            known && known->look == sight(path)->stamp.look ? *known
		                                                            : stamp_take(path));
}

static void gather(struct gathering *gathering, struct stamped *files, const char *path,
                   bool was_read)
{
	bool absent = !was_read && !sight(path)->exists;

	/* System headers are tried in hundreds of places, and one missing folder covers many. */
	while (absent && files == &gathering->system && !sight(path_folder(path))->exists &&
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
	struct search search = search_of(job);
	struct lookups lookups = lookups_of(&search, read);

	/* One that went away during the compile must not pass for a path that was tried in vain. */
	for (size_t i = 0; i < read->count; i++)
		if (!sight(read->items[i])->exists)
			gather(gathering, &gathering->project, read->items[i], true);
	for (size_t i = 0; i < lookups.own.count; i++)
		gather(gathering, &gathering->project, lookups.own.items[i], false);
	/* In order of name, so that sources with the same headers share one set. */
	list_sort(&lookups.shared);
	for (size_t i = 0; i < lookups.shared.count; i++)
		gather(gathering, &gathering->system, lookups.shared.items[i], false);
}

bool inputs_record(const struct job *job, const struct list *files, const struct list *others,
                   int64_t began, struct record *record)
{
	const char *state = job->config->state;
	struct gathering gathering = {.began = began};

	gather_recall(&gathering, &job->record->inputs);
	gather_recall(&gathering,
	              job->record->system ? system_set_load(state, job->record->system) : NULL);
	for (size_t i = 0; i < job->parts.count; i++)
		gather(&gathering, &gathering.project, job->parts.items[i]->path, true);
	if (files && files->count)
		gather_headers(&gathering, job, files);
	for (size_t i = 0; job->rule->compiles && i < job->unit->needs.count; i++)
		if (sight(job->unit->needs.items[i])->exists)
			gather(&gathering, &gathering.project, job->unit->needs.items[i], true);
	for (size_t i = 0; job->rule->compiles && i < job->unit->flag_files.count; i++)
		gather(&gathering, &gathering.project, job->unit->flag_files.items[i], false);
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

uint64_t inputs_needed_key(const struct unit *unit, uint64_t key)
{
	for (size_t i = 0; i < unit->needs.count; i++)
		key = hash_number(key, stamp_take(unit->needs.items[i]).content);
	for (size_t i = 0; i < unit->flag_files.count; i++)
		key = hash_number(key, stamp_take(unit->flag_files.items[i]).content);
	return key;
}
