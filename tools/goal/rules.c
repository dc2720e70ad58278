/*
 * The rules that kernels.mk evaluates. They hold only names that make_can_hold accepts; all other
 * text reaches the recipes through the request.
 */

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "build/machine.h"
#include "build/progress.h"
#include "build/share.h"
#include "build/stale.h"
#include "build/targets.h"
#include "goal/goal.h"
#include "goal/guard.h"
#include "goal/prerequisites.h"
#include "goal/table.h"
#include "ship/manifest.h"

/* $(shell) turns line breaks into spaces, so kernels.mk puts them back. */
#define NL "<NL>"
#define CLEANING_GOALS "clean kernels-clean distclean mrproper realclean maintainer-clean"

struct rules {
	struct plan *plan;
	struct buffer text;
	struct buffer entries; /* to append to the request */
	struct list unmade;
	struct list guarded;  /* the prerequisites that are the user's files */
	struct list runnable; /* targets whose recipes are likely to run */
	bool dry;             /* -n, -q or -t: a recipe that only informs must not count as work */
	bool begins;
};

static void rules_add_path(struct buffer *text, const char *path)
{
	buffer_add(text, strchr(path, ' ') ? replaced(path, " ", "\\ ") : path);
	buffer_add_bytes(text, " ", 1);
}

static void rules_add_paths(struct buffer *text, const struct list *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		rules_add_path(text, paths->items[i]);
}

static void emit_outputs(struct rules *rules, struct list *outputs)
{
	list_sort(outputs);
	buffer_add(&rules->text, "KERNELS_OUTPUTS := ");
	rules_add_paths(&rules->text, outputs);
	rules->text.size -= outputs->count > 0;
	buffer_add(&rules->text, NL);
}

static struct list paths_of_jobs(const struct plan *plan, bool listed_only)
{
	struct list paths = {0};

	for (size_t i = 0; make_can_hold(plan->options.build, true) && i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->listed || !listed_only)
			list_add(&paths, plan->jobs.items[i]->path);
	return paths;
}

static void emit_goals(struct rules *rules, bool delegated)
{
	bool retrying = list_has(&rules->plan->options.goals, "kernels-retry");

	for (const struct goal *goal = goal_table; goal->name; goal++) {
		const char *name = concat("kernels-", goal->name, NULL);
		bool builds = goal->after == AFTER_BUILDING;
		bool fetches = rules->plan->must_fetch && goal->after != AFTER_NOTHING;

		list_add(&rules->runnable, name);
		buffer_printf(&rules->text, ".PHONY: %s" NL "%s: ", name, name);
		if (delegated && (fetches || !rules->plan->must_fetch))
			buffer_printf(&rules->text, "%s ; $(kmk-again) $@" NL,
			              fetches ? ".kmk-fetch" : "");
		else
			buffer_printf(&rules->text, "%s ; $(call kmk-do,$@,%s)" NL,
			              builds ? "kernels" : "", goal->name);
	}
	buffer_add(&rules->text, retrying && !delegated ? "kernels-retry: kernels" NL
	                                                : "kernels-retry: ; $(kmk-again) $@" NL);
}

/* What is planned now would not hold after a clean or a fetch, so a sub-make plans again. */
static void emit_delegation(struct rules *rules, struct list *outputs)
{
	const struct plan *plan = rules->plan;
	struct list extras = {0};

	emit_outputs(rules, outputs);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->extra &&
		    list_has(&plan->options.goals, plan->jobs.items[i]->path))
			list_add(&extras, plan->jobs.items[i]->path);
	if (plan->must_fetch)
		buffer_add(&rules->text, ".kmk-fetch: ; $(kmk-prefix)$(kmk-tool) make fetch" NL
		                         ".kmk-all: .kmk-fetch" NL);
	buffer_add(&rules->text, "kernels: .kmk-all" NL ".kmk-all: ; $(kmk-again) kernels ");
	for (size_t i = 0; i < extras.count; i++)
		buffer_printf(&rules->text, "'%s' ", extras.items[i]);
	buffer_add(&rules->text, NL);
	list_extend(outputs, &extras);
	if (outputs->count) {
		rules_add_paths(&rules->text, outputs);
		buffer_add(&rules->text, ": .kmk-all ; +" NL);
	}
	/* Without the fetch, which a dry run does not make, the sub-make would start another. */
	if (plan->must_fetch && rules->dry)
		buffer_add(&rules->text, "kmk-again := @:" NL);
	emit_goals(rules, true);
}

static void emit_begin(struct rules *rules, bool even_when_dry)
{
	buffer_add(&rules->text, ".kmk-begin: ");
	rules_add_paths(&rules->text, &rules->plan->missing);
	buffer_printf(&rules->text, "; %s$(call kmk-do,kernels,begin)" NL,
	              even_when_dry ? "+" : "");
}

static void emit_failure(struct rules *rules)
{
	struct list outputs = paths_of_jobs(rules->plan, true),
		    all = paths_of_jobs(rules->plan, false);

	if (!outputs.count)
		list_add(&outputs, ".kmk-begin");
	emit_outputs(rules, &outputs);
	rules->plan->missing.count = 0;
	emit_begin(rules, true);
	buffer_add(&rules->text, "kernels ");
	rules_add_paths(&rules->text, &all);
	buffer_add(&rules->text, ": .kmk-begin" NL);
	emit_goals(rules, false);
}

static void emit_leader(struct rules *rules, const struct job *job)
{
	if (job->kind > JOB_PTX || job->unit->jobs.count < 2 || job->skip)
		return;

	struct arch_use use = share_predict(rules->plan, job);
	const struct job *leader = share_leader(rules->plan, job, &use);
	if (leader)
		rules_add_path(&rules->text, leader->path);
}

/*
 * A prerequisite that is newer but no different would run the recipe every time. The record,
 * whose time is ours to set, stands in for the output then.
 */
static const char *rule_target(struct rules *rules, const struct job *job, int64_t newest)
{
	if (job->need != NEED_NOTHING || newest <= sight(job->path)->modified)
		return job->path;

	const char *record = record_path(rules->plan->options.state, job->id);
	struct timespec time = {newest / 1000000000, newest % 1000000000}, times[] = {time, time};
	if (sight(record)->modified < newest)
		utimensat(AT_FDCWD, record, times, 0);
	rules_add_path(&rules->text, job->path);
	buffer_add(&rules->text, ": ");
	rules_add_path(&rules->text, record);
	buffer_add(&rules->text, "; +" NL);
	return record;
}

static void emit_job(struct rules *rules, struct job *job)
{
	struct prerequisites needed = prerequisites_of(rules->plan, job);
	const char *target = rule_target(rules, job, needed.newest);
	struct buffer *text = &rules->text;
	bool stale = job->need != NEED_NOTHING;

	list_extend(&rules->unmade, &needed.unmade);
	list_extend(&rules->guarded, &needed.guarded);
	if (stale || !equal(request_value(".shell") ? request_value(".shell") : "", "/bin/sh"))
		list_add(&rules->runnable, target);
	rules_add_path(text, target);
	buffer_add(text, ": ");
	rules_add_paths(text, &needed.files);
	buffer_add(text, stale ? ".kmk-force | " : rules->begins ? "| " : "");
	buffer_add(text, rules->begins ? ".kmk-begin " : "");
	if (stale)
		emit_leader(rules, job);
	buffer_add(text, "; $(call kmk-job,");
	buffer_add(text, target == job->path ? "$@" : job->path);
	buffer_add(text, ",");
	buffer_add(text, job->unit && !job->extra ? job->unit->source : "");
	buffer_add(text, ")" NL);
}

/* For a host rule that needs an undeclared image. Objects are left to the host's own rules. */
static void emit_patterns(struct rules *rules, const struct list *folders)
{
	struct list kinds = list_split("cubin ptx fatbin", " ");

	for (size_t i = 0; i < folders->count && i < 24; i++) {
		for (size_t j = 0; j < kinds.count; j++) {
			rules_add_path(&rules->text, path_join(rules->plan->options.build,
			                                       concat("%.", kinds.items[j], NULL)));
			buffer_printf(&rules->text, ": %s .kmk-force %s; $(call kmk-job,$@,)" NL,
			              path_join(folders->items[i], "%.cu"),
			              rules->begins ? "| .kmk-begin " : "");
		}
	}
}

static void emit_source_rules(struct rules *rules)
{
	const struct plan *plan = rules->plan;
	struct list folders = list_split(". kernels", " "), guards = guard_lines(&rules->guarded);

	for (size_t i = 0; i < plan->sources.count; i++)
		list_add(&folders, path_folder(plan->sources.items[i]));
	list_sort(&folders);
	buffer_printf(&rules->text, "%s" NL, list_join(&guards, NL));
	emit_patterns(rules, &folders);
	list_extend(&rules->unmade, &plan->missing);
	list_sort(&rules->unmade);
	if (rules->unmade.count) {
		rules_add_paths(&rules->text, &rules->unmade);
		buffer_add(&rules->text, ":" NL);
	}
}

static void add_entries(struct rules *rules, const char *name, const struct list *values)
{
	for (size_t i = 0; i < values->count; i++)
		request_add(&rules->entries, name, values->items[i]);
}

/* Returns the number of stale jobs. */
static size_t pass_counts_on(struct rules *rules)
{
	struct plan *plan = rules->plan;
	size_t stale = 0, announced = 0, compiles = 0, failed;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->need == NEED_NOTHING && !job->extra) {
			struct list warnings = job_warnings(plan, job);

			list_extend(&plan->notices.warnings, &warnings);
		} else if (job->need != NEED_NOTHING) {
			stale++;
			announced += !job_is_quiet(job);
			compiles += job_compiles(job);
		}
	}
	request_add(&rules->entries, ".jobs", format("%zu", plan->jobs.count));
	request_add(&rules->entries, ".stale", format("%zu", stale));
	request_add(&rules->entries, ".announced", format("%zu", announced));
	request_add(&rules->entries, ".compiles", format("%zu", compiles));
	if (stale)
		request_add(&rules->entries, ".memory", format("%" PRIu64, machine_free_memory()));
	else
		request_add(&rules->entries, ".summary", summary_text(plan, 0, &failed));
	return stale;
}

static void emit_build(struct rules *rules)
{
	struct plan *plan = rules->plan;
	struct list outputs = paths_of_jobs(plan, true), orphans = leftovers_adopt(plan);

	plan_examine(plan);
	bool current = manifest_is_current(plan);
	bool tidies = (!pass_counts_on(rules) && !current) || orphans.count;
	bool informs = plan->notices.warnings.count || plan->notices.notes.count;
	rules->begins = tidies || plan->missing.count || (informs && !rules->dry);
	add_entries(rules, ".orphan", &orphans);
	add_entries(rules, ".missing", &plan->missing);
	request_add(&rules->entries, ".tidy", tidies ? "1" : "");

	emit_outputs(rules, &outputs);
	if (rules->begins)
		emit_begin(rules, false);
	for (size_t i = 0; i < plan->jobs.count; i++)
		emit_job(rules, plan->jobs.items[i]);

	struct jobs ordered = jobs_in_start_order(plan, &plan->jobs);
	buffer_printf(&rules->text, "kernels: .kmk-all" NL ".kmk-all:: %s",
	              rules->begins ? ".kmk-begin " : "");
	for (size_t i = 0; i < ordered.count; i++)
		if (!ordered.items[i]->extra)
			rules_add_path(&rules->text, ordered.items[i]->path);
	/* Under -k, a second double-colon rule runs even though the first one failed. */
	buffer_add(&rules->text,
	           rules->dry ? NL : NL ".kmk-all:: ; $(call kmk-do,kernels,finish)" NL);
	emit_source_rules(rules);
	emit_goals(rules, false);
}

static size_t count_goals(const struct list *goals, const char *names)
{
	size_t count = 0;

	for (size_t i = 0; i < goals->count; i++)
		count += one_of(goals->items[i], names);
	return count;
}

/* Cleaning asks nothing of the toolkit or the GPU: the records name the outputs. */
static void emit_cleaning(struct rules *rules)
{
	static struct plan plan;
	struct list outputs = {0};
	struct record record;

	rules->plan = &plan;
	options_load(&plan.options, &plan.notices);

	struct list ids = folder_names(record_path(plan.options.state, ""));
	for (size_t i = 0; i < ids.count; i++)
		if (record_load(plan.options.state, ids.items[i], &record) && *record.file != '.' &&
		    make_can_hold(path_join(plan.options.build, record.file), true))
			list_add(&outputs, path_join(plan.options.build, record.file));
	emit_delegation(rules, &outputs);
}

static void emit_planned(struct rules *rules, bool cleans)
{
	struct plan *plan = rules->plan = plan_make(NULL);
	struct list outputs = paths_of_jobs(plan, true);

	if (cleans)
		buffer_add(&rules->text, ".NOTPARALLEL:" NL);
	if (plan->notices.errors.count)
		emit_failure(rules);
	else if (cleans || plan->must_fetch)
		emit_delegation(rules, &outputs);
	else
		emit_build(rules);
	add_entries(rules, ".error", &plan->notices.errors);
	add_entries(rules, ".warning", &plan->notices.warnings);
	add_entries(rules, ".note", &plan->notices.notes);
	targets_pass_on(plan, &rules->entries);
}

int rules_print(void)
{
	struct rules rules = {.dry = make_has_option("nqt")};
	struct list goals = request_words(".goals");
	size_t cleaning = count_goals(&goals, CLEANING_GOALS);
	bool only_cleans =
		goals.count && cleaning + count_goals(&goals, "kernels-help") == goals.count;

	progress_remove();
	request_complete();

	/* Make 4.3 hands its job slots only to a recipe marked +, which a dry run would run. */
	buffer_printf(&rules.text, "kmk-prefix := %s" NL, rules.dry ? "@" : "+@");
	if (only_cleans)
		emit_cleaning(&rules);
	else
		emit_planned(&rules, cleaning);
	buffer_add(&rules.text, "kmk-own-targets += ");
	rules_add_paths(&rules.text, &rules.runnable);
	buffer_add(&rules.text, NL);
	request_extend(&rules.entries);
	leftovers_sweep_runs(rules.plan->options.state);
	if (only_cleans || (rules.dry && !rules.plan->notices.errors.count)) {
		unlink(request.path);
		buffer_add(&rules.text, "kmk-has-request := dry" NL);
	}
	return write_all(STDOUT_FILENO, rules.text.data, rules.text.size) ? 0 : EXIT_BAD_INPUT;
}
