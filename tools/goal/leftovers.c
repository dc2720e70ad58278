#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "build/execute.h"
#include "build/slots.h"
#include "build/stale.h"
#include "goal/goal.h"
#include "ship/manifest.h"

static bool is_record_name(const char *name)
{
	return strlen(name) == 16 && !name[strspn(name, "0123456789abcdef")];
}

struct list leftovers_adopt(struct plan *plan)
{
	const struct build_options *options = &plan->options;
	struct list names = folder_names(record_path(options->state, "")), orphans = {0};
	struct map claimed = {0};
	struct record record;

	for (size_t i = 0; i < plan->jobs.count; i++)
		map_mark(&claimed, plan->jobs.items[i]->id);
	for (size_t i = 0; i < names.count; i++) {
		const char *id = names.items[i];

		if (map_get(&claimed, id) || !is_record_name(id) ||
		    (record_load(options->state, id, &record) && record.owner != options->owner))
			continue;

		/* An undeclared output that no longer plans is dropped, without a word. */
		size_t errors = plan->notices.errors.count;
		struct job *job =
			record.extra ? plan_job_for(plan, path_join(options->build, record.file))
				     : NULL;
		if (!job || plan->notices.errors.count > errors ||
		    job_examine(plan, job) != NEED_NOTHING)
			list_add(&orphans, id);
		plan->notices.errors.count = errors;
	}
	return orphans;
}

/* If the content is no longer ours, another makefile may have taken the name over. */
void leftovers_remove(const struct build_options *options, const struct list *ids)
{
	for (size_t i = 0; i < ids->count; i++) {
		struct record record;

		if (record_load(options->state, ids->items[i], &record) && !record.extra &&
		    *record.file != '.') {
			struct claim claim = record_claim(&record, NULL);

			if (owner_is_foreign(path_join(options->build, record.file), &claim))
				unlink(record_path(options->state, ids->items[i]));
		}
		output_remove(options, ids->items[i]);
	}
}

void leftovers_sweep_runs(const char *state)
{
	struct list names = folder_names(state);

	for (size_t i = 0; i < names.count; i++) {
		const char *pid = after_prefix(names.items[i], "run-");

		if (pid && kill((pid_t)strtol(pid, NULL, 10), 0) != 0 && errno == ESRCH)
			remove_tree(path_join(state, names.items[i]));
	}
}

void leftovers_sweep_work(const struct build_options *options, bool thoroughly)
{
	const char *work = path_join(options->state, "temporary");
	struct list ids = folder_names(work),
		    folders = list_split(". records system logs wrote", " ");

	for (size_t i = 0; i < ids.count; i++) {
		slots_open(options->state);
		if (slots_claim(ids.items[i], false))
			remove_tree(path_join(work, ids.items[i]));
	}
	if (!thoroughly && !ids.count)
		return;
	sweep_partial_files(options->build);
	for (size_t i = 0; i < folders.count; i++)
		sweep_partial_files(path_join(options->state, folders.items[i]));
}

int clean_goal(const char *build)
{
	struct build_options options = {.build = build, .state = path_join(build, ".kmk")};
	struct list ids = folder_names(record_path(options.state, ""));

	remove_tree(path_join(options.state, "kept"));
	for (size_t i = 0; i < ids.count; i++)
		output_remove(&options, ids.items[i]);
	side_files_remove(&options);
	sweep_partial_files(build);
	remove_tree(options.state);
	if (file_exists(options.state))
		die("cannot remove %s: %s; check its owner and mode", options.state,
		    strerror(errno));
	if (!path_below(working_folder(), path_real(build)) &&
	    !equal(working_folder(), path_real(build)))
		rmdir(build);
	return 0;
}
