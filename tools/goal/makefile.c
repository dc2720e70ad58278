#include "goal/makefile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "goal/catalog.h"
#include "goal/doctor.h"
#include "goal/dropped.h"
#include "goal/leftovers.h"
#include "goal/prerequisites.h"
#include "goal/summary.h"
#include "graph/plan.h"
#include "graph/planner.h"
#include "rule/kinds.h"
#include "run/machine.h"
#include "run/work.h"
#include "ship/goals.h"
#include "state/manifest.h"
#include "state/output.h"
#include "state/stale.h"

/* $(shell) turns line breaks into spaces, so kernels.mk puts them back. */
#define NL "<NL>"
#define CLEANING_GOALS "clean kernels-clean distclean mrproper realclean maintainer-clean"
#define STAND_IN ".kmk-source-"

enum { FOLDERS_WITH_PATTERNS = 24 };

struct makefile {
	struct request *request;
	struct plan *plan;
	struct buffer text;
	struct plan_facts facts; /* to append to the request */
	struct list
		unmade; /* missing prerequisites, which get an empty rule so that Make goes on */
	struct list checks;   /* see check_before */
	struct list guarded;  /* the prerequisites that are the user's files */
	struct list runnable; /* targets whose recipes are likely to run */
	bool dry;             /* -n, -q or -t: a recipe that only informs must not count as work */
	bool idle;   /* nothing can have to be done, so there is no rule but that of `kernels` */
	bool begins; /* a recipe, .kmk-begin, must report or tidy before any job runs */
};

/*
 * Make hands its job slots only to a recipe marked +, which a dry run would run. Under 4.4, a mark
 * that comes from a variable is not enough.
 */
static const char *recipe_mark(const struct makefile *makefile)
{
	return makefile->dry ? "" : "+";
}

static void add_make_path(struct buffer *text, const char *path)
{
	buffer_add(text, strchr(path, ' ') ? replaced(path, " ", "\\ ") : path);
	buffer_add_bytes(text, " ", 1);
}

static void add_make_paths(struct buffer *text, const struct list *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		add_make_path(text, paths->items[i]);
}

static void emit_outputs(struct makefile *makefile, struct list *outputs)
{
	list_sort(outputs);
	buffer_add(&makefile->text, "KERNELS_OUTPUTS := ");
	add_make_paths(&makefile->text, outputs);
	makefile->text.size -= outputs->count > 0;
	buffer_add(&makefile->text, NL);
}

static struct list paths_of_jobs(const struct plan *plan, bool listed_only)
{
	struct list paths = {0};

	for (size_t i = 0; make_can_hold(plan->config.build, true) && i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->listed || !listed_only)
			list_add(&paths, plan->jobs.items[i]->path);
	return paths;
}

static void emit_goals(struct makefile *makefile, bool delegated)
{
	bool retrying = list_has(&makefile->plan->config.goals, "kernels-retry");

	for (const struct goal *goal = goal_table; goal->name; goal++) {
		const char *name = concat("kernels-", goal->name, NULL);
		bool builds = goal->after >= AFTER_BUILDING;
		bool fetches = makefile->plan->must_fetch && goal->after != AFTER_NOTHING;

		list_add(&makefile->runnable, name);
		buffer_printf(&makefile->text, ".PHONY: %s" NL "%s: ", name, name);
		if (delegated && (fetches || !makefile->plan->must_fetch))
			buffer_printf(&makefile->text, "%s ; +$(kmk-again) $@" NL,
			              fetches ? ".kmk-fetch" : "");
		else if (goal->after == AFTER_BUILDING_TESTS &&
		         !makefile->plan->config.tests.wanted)
			/* A target of the host's led here, and the plan left the tests out. */
			buffer_add(&makefile->text, "kernels ; +$(kmk-again) $@" NL);
		else
			buffer_printf(&makefile->text, "%s ; %s$(call kmk-do,$@,%s)" NL,
			              builds ? "kernels" : "", recipe_mark(makefile), goal->name);
	}
	if (retrying && !delegated)
		buffer_add(&makefile->text, "kernels-retry: kernels" NL);
	else
		buffer_printf(&makefile->text, "kernels-retry: %s; +$(kmk-again) $@" NL,
		              delegated && makefile->plan->must_fetch ? ".kmk-fetch " : "");
}

/* What is planned now would not hold after a clean or a fetch, so a sub-make plans again. */
static void emit_delegation(struct makefile *makefile, struct list *outputs)
{
	const struct plan *plan = makefile->plan;
	struct list extras = {0};

	emit_outputs(makefile, outputs);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (!plan->jobs.items[i]->listed &&
		    list_has(&plan->config.goals, plan->jobs.items[i]->path))
			list_add(&extras, plan->jobs.items[i]->path);
	if (plan->must_fetch)
		buffer_add(&makefile->text,
		           ".kmk-fetch: ; @$(kmk-tool) make fetch" NL ".kmk-all: .kmk-fetch" NL);
	buffer_add(&makefile->text,
	           "kernels: .kmk-all" NL ".kmk-all: ; +$(kmk-check)$(kmk-again) kernels ");
	for (size_t i = 0; i < extras.count; i++)
		buffer_printf(&makefile->text, "'%s' ", extras.items[i]);
	buffer_add(&makefile->text, NL);
	list_extend(outputs, &extras);
	if (outputs->count) {
		add_make_paths(&makefile->text, outputs);
		buffer_add(&makefile->text, ": .kmk-all ; +" NL);
	}
	/* Without the fetch, which a dry run does not make, the sub-make would start another. */
	if (plan->must_fetch && makefile->dry)
		buffer_add(&makefile->text, "kmk-again := @:" NL);
	emit_goals(makefile, true);
}

static void emit_begin(struct makefile *makefile, bool even_when_dry)
{
	buffer_add(&makefile->text, ".kmk-begin: ");
	add_make_paths(&makefile->text, &makefile->plan->sources.missing);
	buffer_printf(&makefile->text, "; %s$(call kmk-do,kernels,begin)" NL,
	              even_when_dry ? "+" : recipe_mark(makefile));
}

static void emit_failure(struct makefile *makefile)
{
	struct list outputs = paths_of_jobs(makefile->plan, true),
		    all = paths_of_jobs(makefile->plan, false);

	if (!outputs.count)
		list_add(&outputs, ".kmk-begin");
	emit_outputs(makefile, &outputs);
	makefile->plan->sources.missing.count = 0;
	emit_begin(makefile, true);
	buffer_add(&makefile->text, "kernels ");
	add_make_paths(&makefile->text, &all);
	buffer_add(&makefile->text, ": .kmk-begin" NL);
	emit_goals(makefile, false);
}

/*
 * A prerequisite that is newer but no different would run the recipe every time. The record,
 * whose time is ours to set, stands in for the output then.
 */
static const char *rule_target(struct makefile *makefile, const struct job *job, int64_t newest)
{
	if (job->staleness != UP_TO_DATE || newest <= stat_cached(job->path)->modified)
		return job->path;

	const char *record = record_path(makefile->plan->config.state, job->id);
	struct timespec time = {newest / 1000000000, newest % 1000000000}, times[] = {time, time};
	if (stat_cached(record)->modified < newest)
		utimensat(AT_FDCWD, record, times, 0);
	add_make_path(&makefile->text, job->path);
	buffer_add(&makefile->text, ": ");
	add_make_path(&makefile->text, record);
	buffer_add(&makefile->text, "; +" NL);
	return record;
}

/*
 * The phony prerequisite that looks for variables that have changed since the plan. It inherits
 * those of the first target that needs it, so where they may differ between outputs, each has its
 * own.
 */
static const char *check_before(struct makefile *makefile, const struct job *job)
{
	if (!makefile->request->make.file_variables.count)
		return ".kmk-check ";
	list_add(&makefile->checks, concat(".kmk-check-", job->id, NULL));
	return concat(".kmk-check .kmk-check-", job->id, " ", NULL);
}

static void emit_job(struct makefile *makefile, struct job *job)
{
	struct prerequisites needed = prerequisites_of(job);
	const char *target = rule_target(makefile, job, needed.newest);
	struct buffer *text = &makefile->text;
	bool stale = job->staleness != UP_TO_DATE;
	const struct job *leader = stale && job->rule->leader ? job->rule->leader(job) : NULL;
	struct list focus = focus_words(makefile->plan, job);

	list_extend(&makefile->unmade, &needed.unmade);
	for (size_t i = 0; i < needed.guarded.count; i++)
		if (!plan_job_at(makefile->plan, needed.guarded.items[i]))
			list_add(&makefile->guarded, needed.guarded.items[i]);
	if (stale ||
	    !equal(makefile->request->make.shell ? makefile->request->make.shell : "", "/bin/sh"))
		list_add(&makefile->runnable, target);
	add_make_path(text, target);
	buffer_add(text, ": ");
	add_make_paths(text, &needed.files);
	buffer_add(text, stale ? ".kmk-force | " : "| ");
	buffer_add(text, check_before(makefile, job));
	buffer_add(text, makefile->begins ? ".kmk-begin " : "");
	if (leader)
		add_make_path(text, leader->path);
	buffer_add(text, "; ");
	buffer_add(text, recipe_mark(makefile));
	buffer_add(text, command_preview(job));
	buffer_add(text, "$(call kmk-job,");
	buffer_add(text, target == job->path ? "$@" : job->path);
	buffer_add(text, ",");
	buffer_add(text, list_join(&focus, " "));
	buffer_add(text, ")" NL);
}

static void emit_image_patterns(struct makefile *makefile, const char *prerequisite)
{
	for (size_t i = 0; i < COUNT_OF(all_rules); i++) {
		if (rule_has_host_code(all_rules[i]))
			continue;
		add_make_path(&makefile->text,
		              path_join(makefile->plan->config.build,
		                        concat("%", all_rules[i]->extension, NULL)));
		buffer_printf(&makefile->text, ": %s .kmk-force %s; %s$(call kmk-job,$@,)" NL,
		              prerequisite, makefile->begins ? "| .kmk-begin " : "",
		              recipe_mark(makefile));
	}
}

static void add_stems_in(struct list *stems, const char *folder)
{
	struct list names = folder_names(folder);

	for (size_t i = 0; i < names.count; i++)
		if (ends_with(names.items[i], ".cu") && make_can_hold(names.items[i], false))
			list_add(stems, path_stem(names.items[i]));
}

/*
 * For a host rule that needs an undeclared image. Objects are left to the host's own rules.
 * Make tries every pattern on every file that has no rule, so only the first folders get their
 * own. The other sources, and those with a .name, share one pattern through phony stand-ins.
 */
static void emit_patterns(struct makefile *makefile, const struct list *folders)
{
	const struct jobs *jobs = &makefile->plan->jobs;
	struct list stems = {0};

	for (size_t i = 0; i < folders->count; i++)
		if (i < FOLDERS_WITH_PATTERNS)
			emit_image_patterns(makefile, path_join(folders->items[i], "%.cu"));
		else
			add_stems_in(&stems, folders->items[i]);
	for (size_t i = 0; i < jobs->count; i++) {
		const struct unit *unit = jobs->items[i]->unit;

		if (unit && !unit->binary && !equal(unit->name, path_stem(unit->source)))
			list_add(&stems, unit->name);
	}
	if (!stems.count)
		return;
	emit_image_patterns(makefile, STAND_IN "%");
	buffer_printf(&makefile->text, ".PHONY: " STAND_IN "%s" NL,
	              list_join(&stems, " " STAND_IN));
}

static void emit_source_rules(struct makefile *makefile)
{
	const struct plan *plan = makefile->plan;
	struct list folders = list_split(". kernels", " "),
		    guards = guard_lines(makefile->request, &makefile->guarded);

	for (size_t i = 0; i < plan->sources.names.count; i++)
		list_add(&folders, path_folder(plan->sources.names.items[i]));
	list_sort(&folders);
	buffer_printf(&makefile->text, "%s" NL, list_join(&guards, NL));
	emit_patterns(makefile, &folders);
	for (size_t i = 0; i < plan->binary_count; i++) {
		const struct binary *binary = plan->binaries[i];

		if (binary->test.script && binary->test.chosen) {
			struct list needs = setting_sum(&binary->declaration->layers, KEY_NEEDS);

			buffer_add(&makefile->text, "kernels-test kernels-time: ");
			add_make_paths(&makefile->text, &needs);
			buffer_add(&makefile->text, NL);
		}
	}
	list_extend(&makefile->unmade, &plan->sources.missing);
	list_sort(&makefile->unmade);
	if (makefile->unmade.count) {
		add_make_paths(&makefile->text, &makefile->unmade);
		buffer_add(&makefile->text, ":" NL);
	}
}

static void count_with_parts(const struct job *job, struct map *counted, struct plan_facts *facts)
{
	if (job->staleness == UP_TO_DATE || !map_mark(counted, job->id))
		return;
	facts->stale++;
	facts->announced += !job->rule->alias;
	facts->compiles += job->rule->compiles;
	for (size_t i = 0; i < job->parts.count; i++)
		count_with_parts(job->parts.items[i], counted, facts);
}

/* A goal that is not an output may be a host's, and then there is no telling what it needs. */
static void count_wanted_jobs(struct plan *plan, struct plan_facts *facts)
{
	const struct list *goals = &plan->config.goals;
	bool wants_all = !goals->count;
	struct map counted = {0};

	for (size_t i = 0; i < goals->count; i++) {
		const char *file = path_below(path_clean(goals->items[i]), plan->config.build);
		const struct job *job = file ? map_get(&plan->by_file, file) : NULL;

		if (job)
			count_with_parts(job, &counted, facts);
		wants_all = wants_all || !job;
	}
	for (size_t i = 0; wants_all && i < plan->jobs.count; i++)
		if (!plan->jobs.items[i]->extra && !plan->jobs.items[i]->dormant)
			count_with_parts(plan->jobs.items[i], &counted, facts);
}

/* Gathers what the recipes will say: the warnings of current outputs, and the counts of work. */
static void gather_plan_facts(struct makefile *makefile)
{
	struct plan *plan = makefile->plan;
	struct plan_facts *facts = &makefile->facts;
	size_t failed, undone;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->staleness == UP_TO_DATE && !job->extra && !job->dormant) {
			struct list warnings = job_warnings(job);

			list_extend(&plan->notices.warnings, &warnings);
		}
	}
	count_wanted_jobs(plan, facts);
	facts->jobs = plan->jobs.count;
	if (facts->stale)
		facts->memory = machine_free_memory();
	else
		facts->summary = summary_text(plan, 0, &failed, &undone);
}

/* Make runs the command `:` without a process, and then does not say that there is nothing to do.
 */
static const char *summary_recipe(struct makefile *makefile)
{
	leftovers_sweep_work(&makefile->plan->config, false);
	buffer_printf(&makefile->text, "kmk-summary := %s" NL,
	              replaced(replaced(makefile->facts.summary, "$", "$$"), "#", "\\#"));
	return request_has_option(makefile->request, "s") ? "@:" : "@$(info $(kmk-summary)):";
}

static void emit_build(struct makefile *makefile)
{
	struct plan *plan = makefile->plan;
	struct list outputs = paths_of_jobs(plan, true), orphans = leftovers_adopt(plan);

	jobs_examine(&plan->jobs);
	jobs_refresh(&plan->jobs);
	dropped_check_host_macros(plan);
	gather_plan_facts(makefile);

	bool described = manifest_is_current(plan) && cmake_files_are_current(plan);
	bool tidies = (!described && !makefile->facts.stale) || orphans.count;
	bool informs = plan->notices.warnings.count || plan->notices.notes.count;
	makefile->begins = tidies || plan->sources.missing.count || (informs && !makefile->dry);
	makefile->facts.orphans = orphans;
	makefile->facts.missing = plan->sources.missing;
	makefile->facts.tidy = tidies;

	emit_outputs(makefile, &outputs);

	bool settled = !makefile->dry && !makefile->begins && !makefile->facts.stale &&
	               !plan->config.only.count;
	const char *summary = settled ? summary_recipe(makefile) : "";
	makefile->idle = settled && nothing_can_become_stale(plan);
	if (makefile->idle) {
		buffer_printf(&makefile->text, "kernels: ; $(kmk-check)%s" NL, summary);
		return;
	}
	if (makefile->begins)
		emit_begin(makefile, false);
	for (size_t i = 0; i < plan->jobs.count; i++)
		emit_job(makefile, plan->jobs.items[i]);
	if (makefile->checks.count)
		buffer_printf(&makefile->text, ".PHONY: %s" NL "%s: ; +$(kmk-check-file)" NL,
		              list_join(&makefile->checks, " "), list_join(&makefile->checks, " "));

	struct jobs ordered = jobs_in_start_order(&plan->jobs);
	buffer_printf(&makefile->text, "kernels: .kmk-all" NL ".kmk-all:: .kmk-check %s",
	              makefile->begins ? ".kmk-begin " : "");
	for (size_t i = 0; i < ordered.count; i++)
		if (!ordered.items[i]->extra && !ordered.items[i]->dormant)
			add_make_path(&makefile->text, ordered.items[i]->path);
	/* Under -k, a second double-colon rule runs even though the first one failed. */
	buffer_add(&makefile->text, NL);
	if (!makefile->dry)
		buffer_printf(&makefile->text,
		              ".kmk-all:: ; +$(if %s,$(call kmk-do,kernels,finish),%s)" NL,
		              settled ? "$(kmk-worked)" : "always", summary);
	emit_source_rules(makefile);
	emit_goals(makefile, false);
}

static size_t count_goals(const struct list *goals, const char *names)
{
	size_t count = 0;

	for (size_t i = 0; i < goals->count; i++)
		count += one_of(goals->items[i], names);
	return count;
}

/* Cleaning asks nothing of the toolkit or the GPU: the records name the outputs. */
static void emit_cleaning(struct makefile *makefile)
{
	static struct plan plan;
	struct list outputs = {0};
	struct record record;

	makefile->plan = &plan;
	configuration_load(makefile->request, &plan.config, &plan.notices);
	if (!makefile->dry && count_goals(&plan.config.goals, CLEANING_GOALS) &&
	    !owner_has_folder(plan.config.build))
		leftovers_spare(plan_without_toolkit(makefile->request, all_rules));

	struct list ids = folder_names(layout_path(plan.config.state, STATE_RECORDS, NULL));
	for (size_t i = 0; i < ids.count; i++)
		if (record_load(plan.config.state, ids.items[i], &record) &&
		    !layout_is_private(record.file) &&
		    make_can_hold(path_join(plan.config.build, record.file), true))
			list_add(&outputs, path_join(plan.config.build, record.file));
	emit_delegation(makefile, &outputs);
}

char *rescan_path(const struct request *request)
{
	/* Makefiles that end in .d are not taken for the project's own. */
	return concat(request->path, ".d", NULL);
}

/*
 * A generator may change what a glob matches. Make remakes an included file before any goal, and
 * starts over if that changes it. So an empty one depends on the generators, and has their present
 * time: its recipe runs only if one of them does.
 */
static void emit_rescan(struct makefile *makefile, const struct prerequisites *generators,
                        bool forced)
{
	struct buffer *text = &makefile->text;
	struct timespec time = {generators->newest / 1000000000, generators->newest % 1000000000},
			times[] = {time, time};

	buffer_add(text, "kernels: ");
	add_make_paths(text, &generators->files);
	buffer_add(text, NL);
	if (makefile->dry || !file_write(rescan_path(makefile->request), "", 0))
		return;
	utimensat(AT_FDCWD, rescan_path(makefile->request), times, 0);
	list_add(&makefile->runnable, rescan_path(makefile->request));
	/* That must come first. Make 4.4 starts with the first include, and 4.3 with the last. */
	buffer_add(text, "-include .kmk-parsed" NL);
	add_make_path(text, rescan_path(makefile->request));
	buffer_add(text, forced ? ": .kmk-force " : ": ");
	add_make_paths(text, &generators->files);
	/* A generator that fails must not stop a goal that has no use for it. */
	buffer_printf(text, "; $(call kmk-run,rescan) %s" NL "%sinclude ", forced ? "always" : "",
	              goals_surely_build(makefile->plan) ? "" : "-");
	add_make_path(text, rescan_path(makefile->request));
	buffer_add(text, NL);
}

/* For `kmk make late`, which works the fingerprint out itself if there was work to do. */
static void emit_watch(struct makefile *makefile)
{
	struct rusage children;
	struct list unread = {0};

	buffer_printf(&makefile->text, "kmk-check = $(kmk-check-once)" NL "kmk-planned := %s" NL,
	              makefile->facts.summary ? hash_name(plan_fingerprint(makefile->plan))
	                                      : "none");
	/* A variable that planning never looked at cannot have changed it. */
	for (const struct variable_name *row = variable_names; row->name; row++)
		if (!starts_with(row->name, "KERNELS_") && !(row->traits & VAR_IN_MAKE) &&
		    !map_get(makefile->request->values.asked, row->name))
			list_add(&unread, row->name);
	buffer_printf(
		&makefile->text,
		"kmk-watched := $(filter-out $(filter-out $(kmk-referred),%s),$(kmk-watched))" NL,
		list_join(&unread, " "));
	/* Other exports can matter only to a program that planning asks, such as a wrapper. */
	if (getrusage(RUSAGE_CHILDREN, &children) != 0 || children.ru_maxrss)
		buffer_add(&makefile->text, "kmk-watched += $(kmk-exported)" NL);
}

static void emit_planned(struct makefile *makefile, bool cleans)
{
	struct plan *plan = makefile->plan = plan_make(makefile->request, all_rules, NULL);
	struct list outputs = paths_of_jobs(plan, true);
	struct generators generators = generators_of(plan);

	buffer_printf(&makefile->text, "%s" NL, generators.marking_line);
	if (generators.awaited) {
		list_extend(&makefile->unmade, &plan->sources.missing);
		plan->notices.errors.count = plan->sources.missing.count = 0;
	}
	if (!plan->notices.errors.count)
		dropped_check_spelling(plan);
	if (cleans && !makefile->dry && !plan->notices.errors.count)
		leftovers_spare(plan);
	if (cleans)
		buffer_add(&makefile->text, ".NOTPARALLEL:" NL);
	else
		drift_refuse_install(plan);
	if (plan->notices.errors.count)
		emit_failure(makefile);
	else if (cleans || plan->must_fetch)
		emit_delegation(makefile, &outputs);
	else
		emit_build(makefile);
	if (generators.early.files.count && !cleans && !plan->must_fetch)
		emit_rescan(makefile, &generators.early, generators.awaited);
	emit_watch(makefile);
	makefile->facts.globbed = sources_key(&plan->sources);
	makefile->facts.errors = plan->notices.errors;
	makefile->facts.warnings = plan->notices.warnings;
	makefile->facts.notes = plan->notices.notes;
	choice_pass_on(&plan->choice, &makefile->facts);
}

int makefile_print(struct request *request)
{
	struct makefile makefile = {.request = request, .dry = request_has_option(request, "nqt")};
	struct list goals = request->make.goals;
	size_t cleaning = count_goals(&goals, CLEANING_GOALS);
	bool only_cleans =
		goals.count && cleaning + count_goals(&goals, "kernels-help") == goals.count;

	progress_remove();
	request_complete(request);

	if (only_cleans)
		emit_cleaning(&makefile);
	else
		emit_planned(&makefile, cleaning);
	buffer_add(&makefile.text, "kmk-own-targets += ");
	add_make_paths(&makefile.text, &makefile.runnable);
	buffer_add(&makefile.text, NL);
	makefile.facts.python = request->planned.python;
	if (!makefile.idle)
		request_extend(request, request_entries(&makefile.facts));
	leftovers_sweep_runs(makefile.plan->config.state);
	if (only_cleans || makefile.idle ||
	    (makefile.dry && !makefile.plan->notices.errors.count)) {
		unlink(request->path);
		buffer_add(&makefile.text, "kmk-has-request := dry" NL);
	}
	return write_all(STDOUT_FILENO, makefile.text.data, makefile.text.size) ? 0
	                                                                        : EXIT_BAD_INPUT;
}
