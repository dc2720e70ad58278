#include "state/history.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/sealed.h"
#include "config/layout.h"
#include "config/request.h"

/* Members and device links are seen in their binaries. */
static bool history_follows(const struct job *job)
{
	return job->rule->name && !job->rule->alias && !layout_is_private(job->file);
}

char *history_path(const char *state, const char *id)
{
	return layout_path(state, STATE_PREVIOUS, id);
}

/* A run of Make goes by the time of its request, since process numbers repeat. */
static char *history_run(const struct request *request)
{
	return hash_name((uint64_t)stat_cached(request->path)->modified);
}

void history_note_work(const struct request *request, const char *state)
{
	struct list runs = folder_names(layout_path(state, STATE_CHANGED, NULL));

	for (size_t i = 0; i < runs.count; i++)
		if (!equal(runs.items[i], history_run(request)))
			remove_tree(layout_path(state, STATE_CHANGED, runs.items[i]));
}

void history_keep(const struct job *job, const struct record *record)
{
	const char *kept = history_path(job->config->state, job->id);

	if (!history_follows(job) || record->status != STATUS_BUILT || !record->archs ||
	    record->partial || !file_exists(job->path) ||
	    !make_folders(layout_path(job->config->state, STATE_PREVIOUS, NULL)))
		return;
	/* A second name costs no time, and the first is about to go. */
	unlink(kept);
	if (link(job->path, kept) != 0 && !file_copy(job->path, kept))
		unlink(kept);
}

void history_note_change(const struct job *job)
{
	const char *folder =
		layout_path(job->config->state, STATE_CHANGED, history_run(job->config->request));

	if (history_follows(job) && make_folders(folder))
		file_write(path_join(folder, job->id), "", 0);
}

bool history_changed(const struct job *job)
{
	const char *folder = layout_path(job->config->state, STATE_CHANGED, NULL);
	struct list runs = folder_names(folder);

	return runs.count && file_exists(path_join(path_join(folder, runs.items[0]), job->id));
}

#define JOURNAL_HEADING "kmk-journal 1"

void journal_add(struct journal *journal, struct journal_step step)
{
	journal->steps = grow(journal->steps, journal->count, sizeof(*journal->steps));
	journal->steps[journal->count++] = step;
}

struct journal journal_load(const char *state, const char *id)
{
	char *rest = sealed_read(layout_path(state, STATE_JOURNALS, id), JOURNAL_HEADING);
	struct journal journal = {0};
	struct buffer diagnostics = {0};

	for (const char *key, *value; rest && (key = sealed_next(&rest, &value));) {
		if (equal(key, "note")) {
			journal.note = value;
		} else if (equal(key, "said")) {
			buffer_printf(&diagnostics, "%s\n", value);
		} else if (one_of(key, "ran reused")) {
			uint64_t duration = next_hex(&value);

			journal_add(&journal,
			            (struct journal_step){value, duration, equal(key, "reused")});
		}
	}
	journal.diagnostics = buffer_text(&diagnostics);
	return journal;
}

void journal_save(const char *state, const char *id, const struct journal *journal)
{
	const char *path = layout_path(state, STATE_JOURNALS, id);
	char *rest = copy_text(journal->diagnostics);
	struct buffer lines = {0};

	sealed_add(&lines, "note", journal->note);
	for (size_t i = 0; i < journal->count; i++) {
		const struct journal_step *step = &journal->steps[i];

		sealed_add(&lines, step->reused ? "reused" : "ran",
		           format("%" PRIx64 " %s", step->duration, step->name));
	}
	for (const char *line; (line = next_line(&rest));)
		sealed_add(&lines, "said", line);
	if (!lines.size || !sealed_write(path, JOURNAL_HEADING, &lines))
		unlink(path);
}
