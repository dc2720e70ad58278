#include "state/history.h"

#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "config/layout.h"
#include "config/request.h"

/* Members and device links are seen in their binaries. */
static bool history_follows(const struct job *job)
{
	return job->rule->name && !job->rule->alias && !layout_is_private(job->file);
}

char *history_path(const char *state, const char *id)
{
	return layout_path(state, PLACE_EARLIER, id);
}

/* A run of Make goes by the time of its request, since process numbers repeat. */
static char *history_run(void)
{
	return hash_name((uint64_t)sight(request.path)->modified);
}

void history_note_work(const char *state)
{
	struct list runs = folder_names(layout_path(state, PLACE_CHANGED, NULL));

	for (size_t i = 0; i < runs.count; i++)
		if (!equal(runs.items[i], history_run()))
			remove_tree(layout_path(state, PLACE_CHANGED, runs.items[i]));
}

void history_keep(const struct job *job, const struct record *record)
{
	const char *kept = history_path(job->config->state, job->id);

	if (!history_follows(job) || record->status != STATUS_BUILT || !record->archs ||
	    record->partial || !file_exists(job->path) ||
	    !make_folders(layout_path(job->config->state, PLACE_EARLIER, NULL)))
		return;
	/* A second name costs no time, and the first is about to go. */
	unlink(kept);
	if (link(job->path, kept) != 0 && !file_copy(job->path, kept))
		unlink(kept);
}

void history_note_change(const struct job *job)
{
	const char *folder = layout_path(job->config->state, PLACE_CHANGED, history_run());

	if (history_follows(job) && make_folders(folder))
		file_write(path_join(folder, job->id), "", 0);
}

bool history_changed(const struct job *job)
{
	const char *folder = layout_path(job->config->state, PLACE_CHANGED, NULL);
	struct list runs = folder_names(folder);

	return runs.count && file_exists(path_join(path_join(folder, runs.items[0]), job->id));
}
