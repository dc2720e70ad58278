#include "goal/prerequisites.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "compiler/search.h"
#include "goal/catalog.h"
#include "state/stale.h"

struct ranked_job {
	struct job *job;
	uint64_t rank;
	size_t place;
};

static void prerequisite_add(struct prerequisites *all, const char *path, bool may_be_absent)
{
	if (!make_can_hold(path, true))
		return;
	list_add(&all->files, path);
	if (stat_cached(path)->modified > all->newest)
		all->newest = stat_cached(path)->modified;
	if (!stat_cached(path)->exists && may_be_absent)
		list_add(&all->unmade, path);
}

/* A host's rule for a header matches by spelling, so the likely ones are all given. */
static void prerequisite_add_header(struct prerequisites *all, const char *path)
{
	if (strstr(path, "..") &&
	    stat_cached(path_fold(path))->stamp.metadata == stat_cached(path)->stamp.metadata)
		path = path_fold(path);
	prerequisite_add(all, path, true);
	if (*path == '/' && path_below(path, working_folder()))
		prerequisite_add(all, path_below(path, working_folder()), true);
}

/* A header that has never been compiled against may still have to be generated first. */
static void prerequisites_from_text(const struct job *job, struct prerequisites *all)
{
	struct include_scan scan = scan_includes(job, SCAN_PROJECT);

	for (size_t i = 1; i < scan.files.count; i++)
		prerequisite_add_header(all, scan.files.items[i]);
	/* Without an extension, a built-in rule might link <vector> from a vector.cpp. */
	for (size_t i = 0; i < scan.wanted.count; i++)
		if (*path_extension(scan.wanted.items[i]))
			prerequisite_add_header(all, scan.wanted.items[i]);
}

struct prerequisites prerequisites_of(struct job *job)
{
	struct prerequisites all = {0};
	struct jobs parts = jobs_in_start_order(&job->parts);
	const struct stamped *inputs = &job_record(job)->inputs;

	for (size_t i = 0; i < parts.count; i++)
		prerequisite_add(&all, parts.items[i]->path, false);
	if (job->skip)
		return all;
	if (job->unit && !job->rule->alias) {
		prerequisite_add(&all, job->unit->path, false);
		for (size_t i = 0; i < job->unit->needs.count; i++)
			prerequisite_add(&all, job->unit->needs.items[i], false);
		if (job->rule->compiles && job->staleness != UP_TO_DATE)
			prerequisites_from_text(job, &all);
	}
	/*
	 * A link's record starts with its parts. Once its members have changed, an output that it
	 * read may be a former sibling that now uses this one.
	 */
	for (size_t i = job->staleness == STALE_WHOLLY ? 0 : parts.count; i < inputs->count; i++) {
		const struct stamped_file *input = &inputs->items[i];
		const char *file = path_below(input->path, job->config->build);

		if (input->stamp.content != CONTENT_ABSENT &&
		    !(job->unit && equal(input->path, job->unit->path)) &&
		    (job->rule->compiles || !file ||
		     (!layout_is_private(file) && job->rule->command &&
		      job->staleness != STALE_WHOLLY)))
			prerequisite_add_header(&all, input->path);
		/* It may be an output that is no longer declared, and is about to be removed. */
		if (file && job->rule->compiles && job->staleness == STALE_WHOLLY &&
		    make_can_hold(input->path, true))
			list_add(&all.unmade, input->path);
	}
	/* A .needs without an extension may well be a program that a built-in rule links. */
	for (size_t i = parts.count; i < all.files.count; i++)
		if (*path_extension(all.files.items[i]) || !job->unit ||
		    !list_has(&job->unit->needs, all.files.items[i]))
			list_add(&all.guarded, all.files.items[i]);
	return all;
}

bool goals_surely_build(const struct plan *plan)
{
	const struct list *goals = &plan->config.goals;

	for (size_t i = 0; i < goals->count; i++) {
		if (one_of(goals->items[i], "kernels all kernels-retry") ||
		    path_below(goals->items[i], plan->config.build))
			return true;
		for (const struct goal *goal = goal_table; goal->name; goal++)
			if (goal->after >= AFTER_BUILDING &&
			    equal(goals->items[i], concat("kernels-", goal->name, NULL)))
				return true;
	}
	return !goals->count;
}

static bool goals_only_inform(const struct plan *plan)
{
	for (size_t i = 0; i < plan->config.goals.count; i++)
		if (!starts_with(plan->config.goals.items[i], "kernels-"))
			return false;
	return !goals_surely_build(plan);
}

struct prerequisites prerequisites_of_plan(const struct plan *plan)
{
	bool surely_wanted = goals_surely_build(plan),
	     wanted = !plan->skip_all && !goals_only_inform(plan);
	struct prerequisites all = {0};
	struct map seen = {0};

	for (size_t i = 0; i < plan->sources.generators.count && wanted; i++) {
		const char *need = plan->sources.generators.items[i];
		/* A host's goal should not wait for what is most likely just a header. */
		bool header = one_of(path_extension(need), ".h .hh .hpp .hxx .cuh .inc .inl");

		if (map_mark(&seen, need) && !plan_job_at(plan, need) &&
		    (surely_wanted || !header || plan->sources.awaited.count))
			prerequisite_add(&all, need, false);
	}
	return all;
}

static int start_order(const void *left, const void *right)
{
	const struct ranked_job *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return a->place < b->place ? -1 : 1;
}

struct jobs jobs_in_start_order(const struct jobs *jobs)
{
	struct ranked_job *ranked = allocate(jobs->count * sizeof(*ranked));
	struct jobs ordered = {0};
	size_t count = 0;

	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = jobs->items[i];
		uint64_t failed = job->record->status == STATUS_FAILED;

		if (job->staleness != UP_TO_DATE && job->rule->compiles)
			ranked[count++] =
				(struct ranked_job){job, failed << 63 | job_expected_time(job), i};
	}
	qsort(ranked, count, sizeof(*ranked), start_order);
	for (size_t i = 0; i < count; i++)
		jobs_add(&ordered, ranked[i].job);
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->items[i]->staleness == UP_TO_DATE || !jobs->items[i]->rule->compiles)
			jobs_add(&ordered, jobs->items[i]);
	free(ranked);
	return ordered;
}
