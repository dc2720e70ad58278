#include "goal/recipes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "config/help.h"
#include "cuda/toolkit_find.h"
#include "goal/catalog.h"
#include "goal/dropped.h"
#include "goal/leftovers.h"
#include "goal/makefile.h"
#include "goal/queries.h"
#include "goal/summary.h"
#include "graph/outputs.h"
#include "graph/plan.h"
#include "graph/planner.h"
#include "rule/kinds.h"
#include "run/execute.h"
#include "run/slots.h"
#include "run/work.h"
#include "ship/goals.h"
#include "state/manifest.h"
#include "state/stale.h"

/*
 * Rewriting the manifest takes the whole plan, and so does withdrawing what was made from a failed
 * job. Past these counts both are left to the end, or a build would be quadratic.
 */
enum { FEW_JOBS = 64, FEW_FAILURES = 8 };

static bool report_errors(const struct list *errors)
{
	for (size_t i = 0; i < errors->count; i++)
		complain("%s", errors->items[i]);
	return errors->count;
}

static struct plan *whole_plan(struct request *request)
{
	struct plan *plan = plan_make(request, all_rules, NULL);

	leftovers_adopt(plan);
	return plan;
}

/* The records are read under the lock, so the job that writes last also knows the most. */
static void settle_manifest(struct plan *plan)
{
	slots_open(plan->config.state);
	slots_claim(job_id(MANIFEST_NAME), true);
	jobs_forget(&plan->jobs);
	/* What -B has rebuilt is current. */
	plan->config.always = false;
	jobs_examine(&plan->jobs);
	/* The key of the manifest does not tell which tests are out of date. */
	if (!manifest_is_current(plan) || request_value(plan->config.request, "KERNELS_TEST"))
		manifest_write(plan);
	if (!cmake_files_are_current(plan))
		cmake_files_write(plan);
}

/* After settle_manifest. Returns whether nothing has failed or is left to do. */
static bool print_summary(struct plan *plan)
{
	size_t failed, undone;

	jobs_refresh(&plan->jobs);
	summary_check_only(plan, true);
	progress_say("%s", summary_text(plan, progress_count(EVENT_BUILT), &failed, &undone));
	if (undone && !failed && !progress_count(EVENT_FAILED))
		complain("files changed while the build ran, so it is not complete; run make "
		         "again, and if one of "
		         "your rules wrote them, name it in the .needs of what reads them");
	return !failed && !undone;
}

static int begin_recipe(struct request *request)
{
	struct list errors = request->planned.errors, missing = request->planned.missing;
	struct list warnings = request->planned.warnings, notes = request->planned.notes;

	for (size_t i = 0; i < missing.count; i++)
		if (!file_exists(missing.items[i]))
			list_add(&errors, missing_source_error(missing.items[i]));
	if (report_errors(&errors))
		return EXIT_BAD_INPUT;
	for (size_t i = 0; i < warnings.count; i++)
		warn("%s", warnings.items[i]);
	for (size_t i = 0; i < notes.count; i++)
		note("%s", notes.items[i]);
	if (request->planned.tidy) {
		struct plan *plan = whole_plan(request);

		leftovers_remove(plan, &request->planned.orphans);
		settle_manifest(plan);
	}
	return 0;
}

static void block_users(const struct job *job, struct map *blocked)
{
	for (size_t i = 0; i < job->users.count; i++) {
		if (map_mark(blocked, job->users.items[i]->id)) {
			progress_add(EVENT_BLOCKED);
			block_users(job->users.items[i], blocked);
		}
	}
}

/* Returns the whole plan, if it was made. */
static struct plan *after_failure(struct request *request, const char *path)
{
	struct map blocked = {0};

	if (progress_add(EVENT_FAILED) > FEW_FAILURES && request_has_option(request, "k") &&
	    request->planned.jobs > FEW_JOBS)
		return NULL;

	struct plan *plan = whole_plan(request);
	struct job *job = plan_job_for(plan, path);
	if (job) {
		job_withdraw_users(job, &plan->jobs);
		block_users(job, &blocked);
	}
	return plan;
}

static void withdraw_after_many_failures(const struct plan *plan)
{
	struct jobs no_siblings = {0}; /* under -k, Make has been to each of them */

	if (progress_count(EVENT_FAILED) <= FEW_FAILURES)
		return;
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if (job->rule->compiles && job_record(job)->status == STATUS_FAILED)
			job_withdraw_users(job, &no_siblings);
	}
}

/* Make has no hook for its own end, so whichever job may be the last one reports. */
static void after_job(struct request *request, const char *path, bool passed, bool unplanned)
{
	const struct list *goals = &request->make.goals;
	struct plan *plan = passed ? NULL : after_failure(request, path);
	size_t ended = progress_add(EVENT_ENDED);
	bool stopping = progress_count(EVENT_FAILED) && !request_has_option(request, "k");
	bool last = unplanned || (goals->count <= FEW_JOBS && list_has(goals, path)) ||
	            ended + progress_count(EVENT_BLOCKED) >= request->planned.stale;
	bool checks_only = request_value(request, "KERNELS_ONLY") &&
	                   !progress_count(EVENT_ONLY_CHECKED) &&
	                   (progress_count(EVENT_COMPILED) >= request->planned.compiles ||
	                    (ended <= FEW_JOBS && progress_count(EVENT_STARTED) == ended));

	if (!plan && !stopping && !last && !checks_only && request->planned.jobs > FEW_JOBS)
		return;
	plan = plan ? plan : whole_plan(request);
	settle_manifest(plan);
	if (passed)
		summary_check_only(plan, false);
	if (last && progress_count(EVENT_BUILT) && progress_add(EVENT_LOAD_CHECKED) == 1)
		summary_check_loading(plan);
	if (stopping && progress_count(EVENT_STARTED) == ended &&
	    progress_add(EVENT_SUMMED_UP) == 1)
		print_summary(plan);
}

static _Noreturn void refuse_unknown_output(struct plan *plan, const char *path)
{
	const struct unit *renamed = plan_renamed_source(plan, path);

	if (renamed && renamed->variant.label)
		die("%s is not an output, since %s has variants; ask for one, as %s%s", path,
		    renamed->source, path_join(plan->config.build, renamed->name),
		    path_extension(path));
	if (renamed)
		die("%s is not an output, since the .name of %s is %s; ask for %s%s", path,
		    renamed->source, renamed->name, path_join(plan->config.build, renamed->name),
		    path_extension(path));
	die("%s is no longer an output: the sources changed while the build ran; run make again",
	    path);
}

/* If several binaries have the source, its output has the flags of none, which is easy to miss. */
static void note_missing_flags(const struct plan *plan, const struct job *job)
{
	for (size_t i = 0; i < plan->jobs.count && job->unit && !job->unit->binary; i++) {
		const struct unit *member = plan->jobs.items[i]->unit;

		if (!member || !member->binary || !equal(member->source, job->unit->source))
			continue;
		note("%s is built without the flags and settings of %s, so its code may differ; "
		     "make kernels-sass KERNEL=NAME shows the code in %s",
		     job->path, member->binary->name, member->binary->name);
		return;
	}
}

static int job_recipe(struct request *request, const char *path, const struct focus *focus)
{
	progress_add(EVENT_STARTED);

	struct plan *plan = plan_make(request, all_rules, focus);
	struct job *job = plan_job_for(plan, path);
	if (report_errors(&plan->notices.errors))
		return EXIT_BAD_INPUT;
	if (plan->toolkit.problem && !plan->skip_all)
		die("%s", plan->toolkit.problem);
	if (!job)
		refuse_unknown_output(plan, path);

	if (job->extra && (!job->rule->per_arch || list_has(&plan->config.goals, path)))
		note_missing_flags(plan, job);
	/* Make knows nothing of the cubin that an undeclared NAME.cubin is copied from. */
	bool passed =
		!(job->extra && job->parts.count) || job_execute(job->parts.items[0], &plan->jobs);
	passed = passed && job_execute(job, &plan->jobs);
	after_job(request, path, passed, job->extra || job->dormant);
	return passed ? 0 : EXIT_CHECK_FAILED;
}

static int finish_recipe(struct request *request)
{
	struct configuration config = {0};
	struct notices notices = {0};
	bool worked = progress_count(EVENT_STARTED), more_goals = false;
	bool complete = true;

	configuration_load(request, &config, &notices);
	if (!worked && request->planned.summary) {
		if (config.only.count)
			summary_check_only(whole_plan(request), true);
		progress_say("%s", request->planned.summary);
	} else if (worked) {
		struct plan *plan = whole_plan(request);

		withdraw_after_many_failures(plan);
		settle_manifest(plan);
		complete = print_summary(plan);
	}
	leftovers_sweep_work(&config, worked);
	for (size_t i = 0; i < config.goals.count; i++)
		more_goals =
			more_goals || !one_of(config.goals.items[i], "kernels all kernels-retry");
	if (!more_goals && !request_has_option(request, "k")) {
		progress_remove();
		unlink(request->path);
	}
	return complete ? 0 : EXIT_CHECK_FAILED;
}

/* The generators have run. If the plan no longer holds, Make is made to start over. */
static int rescan_recipe(struct request *request, bool always)
{
	if (always ||
	    sources_key(&plan_make(request, all_rules, NULL)->sources) != request->planned.globbed)
		file_write(rescan_path(request), "\n", 1);
	return 0;
}

static int table_recipe(struct request *request, const char *name)
{
	const struct goal *goal = goal_table;

	while (goal->name && !equal(goal->name, name))
		goal++;
	if (!goal->name)
		die("there is no target kernels-%s; see make kernels-help", name);

	struct plan *plan = whole_plan(request);
	if (goal->after != AFTER_NOTHING && report_errors(&plan->notices.errors))
		return EXIT_BAD_INPUT;
	return goal->run(plan);
}

static int rewrite_man_page(const char *path)
{
	char *page = file_text(path);

	page = page ? help_in_man_page(page) : NULL;
	if (!page || !file_update(path, page, strlen(page)))
		die("cannot rewrite %s: %s", path, strerror(errno));
	return 0;
}

int make_command(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "";

	message_prefix = "kernels.mk";
	if (equal(verb, "help"))
		return fputs(help_for_make(), stdout) < 0;
	if (equal(verb, "names"))
		return fputs(help_as_list(), stdout) < 0;
	if (equal(verb, "man") && argc > 2)
		return rewrite_man_page(argv[2]);
	if (equal(verb, "fetch")) {
		fetch_toolkit();
		return 0;
	}
	if (argc < 3)
		die("`kmk make` serves the recipes of kernels.mk; run make instead");
	if (equal(verb, "clean"))
		return clean_goal(path_clean(argv[2]));
	if (equal(verb, "late"))
		return dropped_check_late(argc - 2, argv + 2);
	/* Nothing is printed while Make parses: it keeps an error for the goals that need kernels.
	 */
	if (one_of(verb, "start plan"))
		dup2(STDOUT_FILENO, STDERR_FILENO);
	if (equal(verb, "start") && argc > 3)
		return query_start(argv[2], argv[3]);
	if (one_of(verb, "plan fact")) {
		int first = equal(verb, "plan") ? 3 : 4;
		struct list exports = exports_take(argc - first, argv + first);

		exports_apply(&exports);
	}
	if (equal(verb, "fact") && argc > 3)
		return query_fact(argv[2], argv[3]);

	struct request *request = request_load(argv[2]);
	progress_open(request);
	if (equal(verb, "plan"))
		return makefile_print(request);
	if (equal(verb, "begin"))
		return begin_recipe(request);
	if (equal(verb, "rescan"))
		return rescan_recipe(request, argc > 3);
	if (equal(verb, "job") && argc > 3)
		return job_recipe(request, argv[3], focus_parse(argc - 4, argv + 4));
	return equal(verb, "finish") ? finish_recipe(request) : table_recipe(request, verb);
}
