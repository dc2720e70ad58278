#include "compiler/reach.h"

#include "base/map.h"
#include "base/path.h"

struct include_walk {
	struct search search;
	struct search followed; /* its system folders are those whose headers are followed too */
	struct reach reach;
	struct map seen;
};

static void walk_enter(struct include_walk *walk, const char *path)
{
	if (map_mark(&walk->seen, search_place_key(path)))
		list_add(&walk->reach.files, path);
}

static void walk_include(struct include_walk *walk, const char *from, const struct include *include)
{
	struct list paths = search_candidates(&walk->search, from, include);

	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];

		if (!sight(path)->exists || sight(path)->folder ||
		    (include->next && equal(path, from)))
			continue;
		if (include->probe)
			list_add_new(&walk->reach.probed, path);
		else if (!search_is_system(&walk->search, path) ||
		         search_is_system(&walk->followed, path))
			walk_enter(walk, path);
		return;
	}
	if (include->probe)
		return;
	for (size_t i = 0; i < paths.count; i++)
		if (!search_is_system(&walk->search, paths.items[i]) &&
		    !sight(paths.items[i])->exists && map_mark(&walk->seen, paths.items[i]))
			list_add(&walk->reach.wanted, paths.items[i]);
	list_add(&walk->reach.unfound, include->name);
}

struct reach reach_of(const struct job *job, enum reach_depth depth)
{
	struct include_walk walk = {.search = search_of(job)};

	if (depth == REACH_SYSTEM)
		walk.followed.system = walk.search.system;
	walk_enter(&walk, job->unit->path);
	for (size_t i = 0; i < walk.search.included.count; i++)
		if (!equal(walk.search.included.items[i], "cuda_runtime.h") ||
		    depth != REACH_PROJECT)
			walk_include(
				&walk, ".",
				&(struct include){walk.search.included.items[i], .quoted = true});
	for (size_t i = 0; i < walk.reach.files.count; i++) {
		const char *path = walk.reach.files.items[i];
		const struct includes *includes = includes_of(path, false);

		for (size_t j = 0; j < includes->count; j++) {
			if (!includes->items[j].name)
				walk.reach.computed = true;
			else
				walk_include(&walk, path, &includes->items[j]);
		}
	}
	map_free(&walk.seen);
	return walk.reach;
}
