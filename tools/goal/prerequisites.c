#include "goal/prerequisites.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/search.h"
#include "goal/catalog.h"
#include "state/record.h"
#include "state/stale.h"

/*
 * There are two defences. A pattern rule with neither prerequisites nor a recipe, as "%.cu:", turns
 * off every match-anything rule for the names that it fits. That includes a host's "%: %.in", so
 * where such a rule may be wanted, the built-in recipe is handed to the shell with -n instead,
 * which runs nothing.
 */

/* NAME is made from NAME plus one of these, directly or through a chain of built-in rules. */
#define BUILT_IN_SUFFIXES ".o .c .cc .C .cpp .p .f .F .m .r .s .S .mod .sh .y .l .ym .lm .w .web"
/* No host links a program under such a name, so all files with it can be covered at once. */
#define SOURCE_SUFFIXES ".cu .CU .cuh .c .cc .cpp .cxx .h .hh .hpp .hxx .inc .inl"

/* Above this many files, Make's search for implicit rules would be most of a no-op. */
enum { FEW_FILES = 16 };

struct guard {
	struct list vpath;
	struct list bait_suffixes; /* the built-in ones that the host has no rule of its own for */
	bool host_may_match_anything;
	struct map listed_folders;
	struct map with_bait;     /* files beside one that a built-in rule would make them from */
	struct map with_template; /* files beside one with any other suffix, as k.cu.in */
};

static void guard_note_rule(struct guard *guard, const char *line)
{
	struct list words = list_split(line, BLANKS ":|;%"), left = {0};

	guard->host_may_match_anything = true;
	for (size_t i = 0; i < guard->bait_suffixes.count; i++)
		if (!list_has(&words, guard->bait_suffixes.items[i]))
			list_add(&left, guard->bait_suffixes.items[i]);
	guard->bait_suffixes = left;
}

/* Only chooses between the defences: a wrong guess never leaves a file without one. */
static void guard_read_line(struct guard *guard, const char *line)
{
	const char *target = trimmed(copy_span(line, strcspn(line, ":")));
	bool suffix_rule = *target == '.' && target == path_extension(target) &&
	                   equal(target, lowered(target));

	if (strchr(line, ':') && (equal(target, "%") || suffix_rule))
		guard_note_rule(guard, line);
	else if (strstr(line, "$(eval") ||
	         (strstr(line, "include ") && !strchr(line, '=') && !strstr(line, "kernels.mk")))
		guard->host_may_match_anything = true;
}

static void guard_note_neighbours(struct guard *guard, const char *folder, const char *searched)
{
	const struct list *names = folder_listing(searched);

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i], *suffix = path_extension(name);

		if (*suffix && !one_of(suffix, ".cu .cuh .d"))
			map_mark(list_has(&guard->bait_suffixes, suffix) ? &guard->with_bait
			                                                 : &guard->with_template,
			         path_join(folder, path_stem(name)));
	}
}

static void guard_list_folder(struct guard *guard, const char *folder)
{
	if (!map_mark(&guard->listed_folders, folder))
		return;

	struct list vpath = guard->vpath;
	guard_note_neighbours(guard, folder, folder);
	for (size_t i = 0; i < vpath.count; i++)
		guard_note_neighbours(guard, folder, path_join(vpath.items[i], folder));
}

/* A pattern that fits little but this file: its name, with % for the middle character. */
static const char *pattern_for_one_file(const char *path)
{
	char *pattern = copy_text(path);
	size_t length = strlen(path_base(path));

	pattern[strlen(path) - 1 - length / 2] = '%';
	return length < 3 ? NULL : replaced(pattern, " ", "\\ ");
}

/*
 * In a match-anything rule the stem is the whole name. SCCS's rule reads s.NAME. The host's flags
 * come from a copy, since += would leave a space after them that Make 4.4 takes for an argument.
 */
static const char *disarming_line(const struct guard *guard, const struct list *targets)
{
	return format("%s: private .SHELLFLAGS = $(if $(and $(findstring |$@|,|$*|),"
	              "$(filter $(addprefix $(lastword $(@F)),%s) s.$(@F),$(notdir $<))),-n "
	              "-c,$(kmk-host-shell-flags))",
	              list_join(targets, " "), list_join(&guard->bait_suffixes, " "));
}

struct list guard_lines(struct request *request, const struct list *files)
{
	struct guard guard = {.vpath = vpath_folders(request),
	                      .bait_suffixes = list_split(BUILT_IN_SUFFIXES, " ")};
	struct list said = request_makefiles(request)->lines, lines = {0}, templated = {0};
	struct list suffixes = list_split(SOURCE_SUFFIXES, " "), disarmed = {0};
	struct map seen = {0};

	for (size_t i = 0; i < said.count; i++)
		guard_read_line(&guard, said.items[i]);
	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->items[i];

		if (!map_mark(&seen, path))
			continue;
		guard_list_folder(&guard, path_folder(path));
		if (map_get(&guard.with_template, path))
			list_add_new(&templated, path_extension(path));
		if (map_get(&guard.with_bait, path) && pattern_for_one_file(path) &&
		    !(map_get(&guard.with_template, path) && guard.host_may_match_anything))
			list_add(&lines, concat(pattern_for_one_file(path), ":", NULL));
		if (!list_has(&suffixes, path_extension(path)))
			list_add(&disarmed, replaced(path, " ", "\\ "));
	}
	for (size_t i = 0; i < suffixes.count; i++) {
		const char *suffix = suffixes.items[i];
		bool many = seen.count > FEW_FILES && one_of(suffix, ".cu .cuh");

		list_add(&disarmed, concat("%", suffix, NULL));
		if (!list_has(&templated, suffix) && (many || !guard.host_may_match_anything))
			list_add(&lines, concat("%", suffix, ":", NULL));
	}
	list_add(&lines, disarming_line(&guard, &disarmed));
	return lines;
}

static bool may_make_rules(const char *text)
{
	return text && (strstr(text, "eval") || strstr(text, "guile") || strstr(text, "-E"));
}

/* Make tells a makefile nothing of -W, of --eval, or of a -f that is still to come. */
static bool make_has_plain_arguments(void)
{
	struct buffer words = {0};
	size_t makefiles = 0;

	if (may_make_rules(getenv("MAKEFLAGS")) || may_make_rules(getenv("GNUMAKEFLAGS")) ||
	    !file_read(format("/proc/%ld/cmdline", (long)getppid()), &words) || !words.size)
		return false;
	for (size_t at = 0; at < words.size; at += strlen(words.data + at) + 1) {
		const char *word = words.data + at;

		makefiles += starts_with(word, "-f");
		if (may_make_rules(word) ||
		    (*word == '-' && !starts_with_any(word, "-f -j -l -C -I -O --jobs") &&
		     !one_of(word, "-k -r -R -s -w --no-print-directory")))
			return false;
	}
	return makefiles <= 1;
}

/* Apart from the match-anything rules, which guard_lines is there to turn off. */
static bool built_in_rule_may_make(const struct plan *plan, const char *path)
{
	const char *suffix = path_extension(path);
	struct list from = list_split(equal(suffix, ".c") ? "y l w" : "", " ");

	for (size_t i = 0; i < from.count; i++)
		if (file_exists(concat(copy_span(path, strlen(path) - 1), from.items[i], NULL)))
			return true;
	if (equal(suffix, ".o"))
		return !plan_job_at(plan, path) &&
		       !(*path == '/' && strstr(path_base(path), "crt"));
	return one_of(suffix, ".s .f .m .p .r .tex .out");
}

bool nothing_can_become_stale(const struct plan *plan)
{
	struct map targets = {0}, seen = {0};

	if (vpath_folders(plan->config.request).count || plan->sources.generators.count ||
	    !makefiles_only_build_kernels(request_makefiles(plan->config.request),
	                                  &plan->config.goals, &targets))
		return false;
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->dormant)
			continue;
		if (job->staleness != UP_TO_DATE || (job->unit && job->unit->needs.count) ||
		    map_get(&targets, path_base(job->path)))
			return false;
		for (size_t j = 0; j < job->record->inputs.count; j++) {
			const char *path = job->record->inputs.items[j].path;

			if (map_get(&targets, path_base(path)) ||
			    (!one_of(path_extension(path), ".cu .cuh .h") &&
			     map_mark(&seen, path) && built_in_rule_may_make(plan, path)))
				return false;
		}
	}
	return make_has_plain_arguments();
}

enum { MOST_RESTARTS = 2 };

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

static bool goals_come_after(const struct plan *plan, enum goal_after stage)
{
	for (const struct goal *goal = goal_table; goal->name; goal++)
		if (goal->after >= stage &&
		    list_has(&plan->config.goals, concat("kernels-", goal->name, NULL)))
			return true;
	return false;
}

bool goals_surely_build(const struct plan *plan)
{
	const struct list *goals = &plan->config.goals;

	for (size_t i = 0; i < goals->count; i++)
		if (one_of(goals->items[i], "kernels all kernels-retry") ||
		    path_below(goals->items[i], plan->config.build))
			return true;
	return !goals->count || goals_come_after(plan, AFTER_BUILDING);
}

static bool goals_only_inform(const struct plan *plan)
{
	for (size_t i = 0; i < plan->config.goals.count; i++)
		if (!starts_with(plan->config.goals.items[i], "kernels-"))
			return false;
	/* There is no plan to tell of until the globs match something. */
	return !goals_surely_build(plan) &&
	       !(plan->sources.awaited.count && goals_come_after(plan, AFTER_PLANNING));
}

static bool may_lead_to_outputs(const struct plan *plan, const char *targets)
{
	struct list from = list_split(targets, BLANKS),
		    reached =
			    makefiles_follow(request_makefiles(plan->config.request), &from, false);

	for (size_t i = 0; i < reached.count; i++)
		if (one_of(reached.items[i], "all check install BUILD_DIR KERNELS_OUTPUTS") ||
		    starts_with(reached.items[i], "kernels") ||
		    path_below(reached.items[i], plan->config.build))
			return true;
	return false;
}

/* The sub-make will run the generators, with the variables that it is given. */
static bool goals_only_recurse(const struct plan *plan)
{
	const struct list *goals = &plan->config.goals;

	if (!plan->sources.generators.count || goals_surely_build(plan))
		return false;

	struct list reached =
		makefiles_follow(request_makefiles(plan->config.request), goals, true);
	return list_has(&reached, "MAKE") && !may_lead_to_outputs(plan, list_join(goals, " "));
}

static struct prerequisites generators_wanted(const struct plan *plan)
{
	bool surely_wanted = goals_surely_build(plan),
	     wanted = !plan->skip_all && !goals_only_inform(plan) && !goals_only_recurse(plan);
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

/* A variable that the generators would inherit from a goal, and so lack before it. Or NULL. */
static const char *variable_from_goal(const struct plan *plan, const struct list *generators)
{
	const struct makefiles *makefiles = request_makefiles(plan->config.request);
	struct list from = {0};

	if (!makefiles->target_variables.count)
		return NULL;
	list_extend(&from, generators);
	/* A rule most likely spells its target as the .needs does. */
	for (size_t i = 0; i < makefiles->assigned.count; i++)
		if (ends_with(makefiles->assigned.items[i], ".needs"))
			list_add(&from, makefiles->assigned.items[i]);

	struct list read = makefiles_follow(makefiles, &from, true);
	struct list goals = makefiles_follow(makefiles, &plan->config.goals, false);
	for (size_t i = 0; i < makefiles->target_variables.count; i++) {
		const char *name = makefiles->target_variables.items[i];
		struct list targets = list_split(makefiles->variable_targets.items[i], BLANKS);

		if (!list_has(&read, name) && !makefiles_may_export(makefiles, name))
			continue;
		for (size_t j = 0; j < targets.count; j++)
			if (list_has(&goals, targets.items[j]) &&
			    may_lead_to_outputs(plan, targets.items[j]))
				return name;
	}
	return NULL;
}

static const char *marking_line(const struct plan *plan, const char *mark)
{
	struct list all = {0}, targets = {0};

	list_extend(&all, &plan->sources.generators);
	list_extend(&all, &plan->sources.missing);
	list_sort(&all);
	for (size_t i = 0; i < all.count; i++)
		if (make_can_hold(all.items[i], false))
			list_add(&targets, all.items[i]);
	return targets.count ? format("%s: export %s := 1", list_join(&targets, " "), mark) : "";
}

struct generators generators_of(struct plan *plan)
{
	const struct make_facts *make = &plan->config.request->make;
	const struct sources *sources = &plan->sources;
	const char *mark = concat("KMK_GENERATING_",
	                          hash_name(hash_text(plan->config.owner, working_folder())), NULL);
	struct generators generators = {.marking_line = marking_line(plan, mark)};
	/* A sub-make that made the generator first would start itself without end. */
	bool inside = getenv(mark);

	if (!inside && make->restarts < MOST_RESTARTS)
		generators.early = generators_wanted(plan);

	const char *variable = generators.early.files.count
	                               ? variable_from_goal(plan, &generators.early.files)
	                               : NULL;
	if (variable && sources->awaited.count)
		notice(&plan->notices.errors,
		       "%s has to be made before any goal, where it would not get the %s that is "
		       "set for one target; have that target run $(MAKE) with it on the command "
		       "line",
		       generators.early.files.items[0], variable);
	if (variable)
		generators.early = (struct prerequisites){0};
	generators.awaited = (inside || generators.early.files.count) &&
	                     plan->notices.errors.count == sources->awaited.count &&
	                     (sources->awaited.count || sources->missing.count);
	return generators;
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
