#include "goal/leftovers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "graph/outputs.h"
#include "run/slots.h"
#include "state/history.h"
#include "state/manifest.h"
#include "state/output.h"
#include "state/stale.h"

static bool is_record_name(const char *name)
{
	return strlen(name) == 16 && !name[strspn(name, "0123456789abcdef")];
}

struct list leftovers_adopt(struct plan *plan)
{
	const struct configuration *config = &plan->config;
	struct list names = folder_names(layout_path(config->state, PLACE_RECORDS, NULL)),
		    orphans = {0};
	struct map claimed = {0};
	struct record record;

	for (size_t i = 0; i < plan->jobs.count; i++)
		map_mark(&claimed, plan->jobs.items[i]->id);
	for (size_t i = 0; i < names.count; i++) {
		const char *id = names.items[i];

		if (map_get(&claimed, id) || !is_record_name(id) ||
		    (record_load(config->state, id, &record) && record.owner != config->owner))
			continue;

		/* An undeclared output that no longer plans is dropped, without a word. */
		size_t errors = plan->notices.errors.count;
		struct job *job =
			record.extra ? plan_job_for(plan, path_join(config->build, record.file))
				     : NULL;
		if (!job || plan->notices.errors.count > errors || job_examine(job) != UP_TO_DATE)
			list_add(&orphans, id);
		plan->notices.errors.count = errors;
	}
	return orphans;
}

/* If the content is no longer ours, another makefile may have taken the name over. */
void leftovers_remove(const struct configuration *config, const struct list *ids)
{
	for (size_t i = 0; i < ids->count; i++) {
		struct record record;

		if (record_load(config->state, ids->items[i], &record) && !record.extra &&
		    !layout_is_private(record.file)) {
			struct claim claim = record_claim(&record, NULL);

			if (owner_is_foreign(path_join(config->build, record.file), &claim))
				unlink(record_path(config->state, ids->items[i]));
		}
		output_remove(config, ids->items[i]);
		unlink(history_path(config->state, ids->items[i]));
	}
}

void leftovers_sweep_runs(const char *state)
{
	struct list names = folder_names(state);

	for (size_t i = 0; i < names.count; i++) {
		long pid = layout_run_process(names.items[i]);

		if (pid && kill((pid_t)pid, 0) != 0 && errno == ESRCH)
			remove_tree(path_join(state, names.items[i]));
	}
}

void leftovers_sweep_work(const struct configuration *config, bool thoroughly)
{
	const char *work = layout_path(config->state, PLACE_TEMPORARY, NULL);
	struct list ids = folder_names(work);

	for (size_t i = 0; i < ids.count; i++) {
		slots_open(config->state);
		if (slots_claim(ids.items[i], false))
			remove_tree(path_join(work, ids.items[i]));
	}
	if (!thoroughly && !ids.count)
		return;
	sweep_partial_files(config->build);
	sweep_partial_files(config->state);
	for (enum place place = 0; place < PLACE_COUNT; place++)
		sweep_partial_files(layout_path(config->state, place, NULL));
}

int clean_goal(const char *build)
{
	struct configuration config = {.build = build, .state = layout_state(build)};
	struct list ids = folder_names(layout_path(config.state, PLACE_RECORDS, NULL));

	remove_tree(layout_path(config.state, PLACE_KEPT, NULL));
	for (size_t i = 0; i < ids.count; i++)
		output_remove(&config, ids.items[i]);
	side_files_remove(&config);
	sweep_partial_files(build);
	remove_tree(config.state);
	if (file_exists(config.state))
		die("cannot remove %s: %s; check its owner and mode", config.state,
		    strerror(errno));
	if (!path_below(working_folder(), path_real(build)) &&
	    !equal(working_folder(), path_real(build)))
		rmdir(build);
	return 0;
}
