#include "compiler/search.h"

#include "base/path.h"

static void add_variable_folders(struct list *folders, const char *name)
{
	struct list named = request_list(name, ":");

	for (size_t i = 0; i < named.count; i++)
		list_add(folders, path_clean(named.items[i]));
}

static struct flags flags_with_host(const struct job *job)
{
	const struct unit *unit = job->unit;
	struct flags flags = {0};

	flags_extend(&flags, &unit->flags);
	flags_note_host(&flags, &unit->host_flags);
	flags_note_host(&flags, ends_with(unit->source, ".c") ? &job->config->cflags
	                                                      : &job->config->cxxflags);
	return flags;
}

struct search search_of(const struct job *job)
{
	const struct unit *unit = job->unit;
	struct flags flags = flags_with_host(job);
	struct search search = {.user = flags.folders};

	add_variable_folders(&search.user, "CPATH");
	list_extend(&search.user, &flags.system_folders);
	add_variable_folders(&search.user, ends_with(unit->source, ".c") ? "C_INCLUDE_PATH"
	                                                                 : "CPLUS_INCLUDE_PATH");
	list_extend(&search.system, &job->toolkit->include_folders);
	for (size_t i = 0; unit->binary && i < unit->binary->lib_count; i++)
		if (unit->binary->libs[i].include)
			list_add_new(&search.system, unit->binary->libs[i].include);
	list_extend(&search.system, &job->toolkit->host_include_folders);
	return search;
}

struct reach reach_of(const struct job *job, enum reach_depth depth)
{
	struct search search = search_of(job);
	struct flags flags = flags_with_host(job);
	struct list roots = {0}, unmade = {0};
	size_t toolkit = job->toolkit->include_folders.count;

	/* Debian's toolkit has its headers among the system's. */
	search.followed = depth == REACH_PROJECT              ? 0
	                  : depth == REACH_TOOLKIT && toolkit ? toolkit
	                                                      : search.system.count;
	list_add(&roots, job->unit->path);
	for (size_t i = 0; i < flags.included.count; i++)
		list_add(sight(flags.included.items[i])->exists ? &roots : &unmade,
		         flags.included.items[i]);

	/* nvcc includes this by itself. */
	for (size_t i = 0; i < search.followed && !job->rule->by_host; i++)
		if (sight(path_join(search.system.items[i], "cuda_runtime.h"))->exists)
			list_add(&roots, path_join(search.system.items[i], "cuda_runtime.h"));

	struct reach reach = includes_follow(&search, &roots);
	list_extend(&reach.wanted, &unmade);
	return reach;
}
