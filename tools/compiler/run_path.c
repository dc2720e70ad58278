#include "compiler/run_path.h"

#include <string.h>

#include "compiler/wheel_layout.h"
#include "config/link_options.h"

enum { RUN_PATH_ROOM = 96 };

const char *run_path_to_siblings(const struct job *job)
{
	struct buffer way = {0};

	if (job->binary->own_run_path || !binary_has_shared_sibling(job->binary))
		return NULL;
	buffer_add(&way, "$ORIGIN");
	for (const char *slash = job->file; (slash = strchr(slash, '/')); slash++)
		buffer_add(&way, "/..");
	while (job->rule->program && !job->rule->private && way.size < RUN_PATH_ROOM)
		buffer_add(&way, "/");
	return way.data;
}

static struct list run_path_of(const struct job *job)
{
	const char *way = run_path_to_siblings(job);
	struct list folders = {0};

	if (job->config->for_wheel && !job->binary->own_run_path && !job->rule->program)
		return wheel_run_path(job);
	if (way)
		list_add(&folders, way);
	list_extend(&folders, &job->binary->run_path);
	return folders;
}

struct list run_path_flags(const struct job *job)
{
	struct list folders = run_path_of(job), flags = {0};

	for (size_t i = 0; i < folders.count; i++)
		list_add_all(&flags, "-Xlinker", concat("-rpath=", folders.items[i], NULL), NULL);
	return flags;
}

struct list without_run_paths(const struct list *flags)
{
	struct link_options options = link_options_read(flags);
	struct list kept = {0};

	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].role != LINK_RUN_PATH)
			list_extend(&kept, &options.items[i].words);
	return kept;
}
