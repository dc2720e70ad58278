#include "state/inputs.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/search.h"

struct gathering {
	struct stamped project, system;
	struct map seen;
	int64_t began;
};

static void gather(struct gathering *gathering, struct stamped *files, const char *path)
{
	if (!map_mark(&gathering->seen, path))
		return;

	bool edited = sight_again(path);
	int64_t changed = sight(path)->changed;
	/* A time past our own clock is another machine's, and says nothing. */
	if (changed > gathering->began && changed / 1000000 <= (int64_t)clock_ms() + 20)
		edited = true;
	stamped_add(files, path, edited ? (struct stamp){0, CONTENT_UNKNOWN} : stamp_take(path));
}

/* If a whole folder on the way is missing, watching it covers all that could appear below. */
static void gather_absent(struct gathering *gathering, struct stamped *files, const char *folder,
                          const char *name)
{
	for (const char *end = name;; end++) {
		end += strcspn(end, "/");

		const char *path = path_join(folder, copy_span(name, (size_t)(end - name)));
		if (!sight(path)->exists && map_mark(&gathering->seen, path))
			stamped_add(files, path, (struct stamp){0, CONTENT_ABSENT});
		if (!sight(path)->exists || !*end)
			return;
	}
}

static const char *with_real_folder(const char *path)
{
	static struct map folders;
	const char *folder = path_folder(path);
	char *real = map_get(&folders, folder);

	if (!real) {
		real = path_real(folder);
		map_put(&folders, folder, real);
	}
	return path_join(real, path_base(path));
}

/* The names by which a header could have been included from these folders. */
static struct list names_below(const char *path, const struct list *folders)
{
	struct list names = {0};

	for (size_t i = 0; i < folders->count; i++)
		if (path_below(path, folders->items[i]))
			list_add(&names, path_below(path, folders->items[i]));
	return names;
}

static void gather_shadows(struct gathering *gathering, struct stamped *files,
                           const struct list *folders, const struct list *names)
{
	for (size_t i = 0; i < names->count; i++)
		for (size_t j = 0; j < folders->count; j++)
			gather_absent(gathering, files, folders->items[j], names->items[i]);
}

static void gather_compiled(struct gathering *gathering, const struct search *search,
                            const struct list *files)
{
	struct list project = {0}, beside = {0};

	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->items[i];
		struct list names = {0};

		if (*path == '/' && i > 0)
			names = names_below(with_real_folder(path), &search->system);
		if (!names.count) {
			list_add(&project, path);
			gather(gathering, &gathering->project, path);
			continue;
		}
		gather(gathering, &gathering->system, path);
		gather_shadows(gathering, &gathering->system, &search->user, &names);
	}

	struct reach reach = includes_follow(search, &project);
	for (size_t i = 0; i < reach.probed.count; i++)
		gather(gathering, &gathering->project, reach.probed.items[i]);
	for (size_t i = 0; i < reach.passed.count; i++)
		gather_absent(gathering, &gathering->project, path_folder(reach.passed.items[i]),
		              path_base(reach.passed.items[i]));
	if (!reach.computed)
		return;
	/* A macro named a header, so any of them may have been looked for anywhere. */
	list_extend(&beside, &search->user);
	for (size_t i = 0; i < project.count; i++)
		list_add_new(&beside, path_folder(project.items[i]));
	for (size_t i = 0; i < project.count; i++) {
		struct list names = names_below(project.items[i], &search->user);

		gather_shadows(gathering, &gathering->project, &beside, &names);
	}
}

bool inputs_record(const struct job *job, const struct list *files, const struct list *absent,
                   int64_t began, struct record *record)
{
	struct gathering gathering = {.began = began};

	if (job->rule->compiles) {
		struct search search = search_of(job);

		gather_compiled(&gathering, &search, files);
		for (size_t i = 0; i < job->unit->needs.count; i++)
			if (sight(job->unit->needs.items[i])->exists)
				gather(&gathering, &gathering.project, job->unit->needs.items[i]);
		for (size_t i = 0; i < job->unit->flag_files.count; i++)
			gather(&gathering, &gathering.project, job->unit->flag_files.items[i]);
	}
	for (size_t i = 0; !job->rule->compiles && i < files->count; i++) {
		const char *path = files->items[i];
		bool ours = *path != '/' || path_below(path, job->config->build) ||
		            path_below(path, working_folder());

		gather(&gathering, ours ? &gathering.project : &gathering.system, path);
	}
	for (size_t i = 0; absent && i < absent->count; i++)
		gather_absent(&gathering, &gathering.project, path_folder(absent->items[i]),
		              path_base(absent->items[i]));
	record->inputs = gathering.project;
	record->system = gathering.system.count
	                         ? system_set_save(job->config->state, &gathering.system)
	                         : NULL;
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

struct list inputs_files(const struct job *job)
{
	const struct record *record = job->record;
	const struct stamped *parts[] = {
		&record->inputs,
		record->system ? system_set_load(job->config->state, record->system) : NULL};
	struct list files = {0};

	for (size_t i = 0; i < 2; i++)
		for (size_t j = 0; parts[i] && j < parts[i]->count; j++)
			if (parts[i]->items[j].stamp.content != CONTENT_ABSENT)
				list_add(&files, parts[i]->items[j].path);
	return files;
}
