#include "goal/summary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/selection.h"
#include "base/file.h"
#include "base/glob.h"
#include "compiler/search.h"
#include "graph/outputs.h"
#include "run/sccache.h"
#include "run/work.h"
#include "state/stale.h"

static const char *summary_left_out(const struct plan *plan)
{
	struct list names = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		list_extend(&names, &plan->binaries[i]->link.left_out);
	list_sort(&names);
	return names.count ? concat("; not found, so left out: ", list_join(&names, " "), NULL)
	                   : "";
}

/* Such a job is stale again if a file was edited meanwhile, but it was not left undone. */
static bool ran_in_this_run(const struct job *job)
{
	return stat_cached(record_path(job->config->state, job->id))->modified >=
	       stat_cached(job->config->request->path)->modified;
}

char *summary_text(const struct plan *plan, size_t built, size_t *failed, size_t *undone)
{
	size_t good = 0, skipped = plan->absent.count, untried = 0;
	struct list failures = {0};
	size_t partial = 0;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->rule->alias || job->dormant ||
		    (job->extra && job->staleness != UP_TO_DATE))
			continue;
		partial += job->record->partial && (job->listed || job->extra);
		if (job->record->status == STATUS_FAILED)
			list_add(&failures,
			         job->rule->compiles ? unit_title(job->unit) : job_title(job));
		else if (job->record->status == STATUS_SKIPPED)
			skipped++;
		else if (job->record->status == STATUS_BUILT && stat_cached(job->path)->exists &&
		         (job->staleness == UP_TO_DATE || ran_in_this_run(job)))
			good++;
		else
			untried++;
	}
	*failed = failures.count;
	*undone = untried;
	list_sort(&failures);
	return format(
		"kernels: %zu built, %zu up to date, %zu skipped, %s%zu failed%s%s%s%s%s", built,
		good > built ? good - built : 0, skipped,
		untried ? format("%zu left to do, ", untried) : "", *failed, *failed ? ": " : "",
		list_join(&failures, " "), summary_left_out(plan), sccache_summary(&plan->config),
		partial ? format("; %zu partial, until make runs without KERNELS_ONLY", partial)
			: "");
}

/* Whether the outputs have kernels, and the glob names none of them. */
static bool outputs_lack_kernel(const struct plan *plan, const char *glob)
{
	struct selection selection = {.globs = {&glob, 1}};
	bool any = false, found = false;

	for (size_t i = 0; i < plan->jobs.count && !found; i++) {
		struct job *job = plan->jobs.items[i];
		struct input input = {0};

		if (!job->rule->compiles || job->rule->by_host)
			continue;
		if (!input_load(job->path, &input)) {
			for (size_t j = 0; j < input.count; j++)
				any = any || input.images[j].kernel_count;
			selection_keep_kernels(&selection, &input);
			found = input.count;
		}
		input_close(&input);
	}
	return any && !found;
}

static bool compile_is_left(const struct job *job)
{
	return job->rule->compiles && !job->dormant && !job->extra && job->staleness != UP_TO_DATE;
}

/* Whether a compile may yet come in this run of Make. */
static bool compiles_may_follow(struct plan *plan)
{
	const struct list *goals = &plan->config.goals;
	bool goals_left = !goals->count, compiles_left = false;

	for (size_t i = 0; i < goals->count; i++) {
		const struct job *job = plan_job_for(plan, goals->items[i]);

		goals_left = goals_left || !job || job->staleness != UP_TO_DATE;
	}
	for (size_t i = 0; i < plan->jobs.count; i++)
		compiles_left = compiles_left || compile_is_left(plan->jobs.items[i]);
	return goals_left && compiles_left;
}

/* The glob for a kernel's own name, without its namespace, template arguments or parameters. */
static const char *bare_glob(const char *glob)
{
	const char *name = copy_span(glob, strcspn(glob, "<(")), *colon = strrchr(name, ':');

	return starts_with(glob, "_Z") ? "*" : colon ? colon + 1 : name;
}

static bool code_has_match(const char *code, const char *glob)
{
	for (const char *at = code; *at;) {
		size_t size = 0;

		while (isalnum((unsigned char)at[size]) || at[size] == '_' || at[size] & 0x80)
			size++;

		char *name = size ? copy_span(at, size) : NULL;
		bool found = name && glob_matches(glob, name);
		free(name);
		if (found)
			return true;
		at += size ? size : 1;
	}
	return false;
}

/* By the project's text. Where macros both define kernels and paste names, any name may be one. */
static bool job_may_define(const struct job *job, const char *glob, struct map *searched)
{
	struct include_scan scan = scan_includes(job, SCAN_PROJECT);
	struct search search = search_of(job);
	bool defines = false, pastes = false;

	for (size_t i = 0; i < scan.files.count; i++) {
		const char *path = scan.files.items[i];

		if (search_is_system(&search, path))
			continue;
		if (map_mark(searched, path) && code_has_match(code_of(path), glob))
			return true;

		const struct includes *includes = includes_of(path, false);
		for (size_t j = 0; j < includes->directive_count; j++) {
			defines = defines || strstr(includes->directives[j].text, "__global__");
			pastes = pastes || strstr(includes->directives[j].text, "##");
		}
	}
	return (defines && pastes) || scan.computed || !file_exists(job->unit->path);
}

static bool stale_source_may_define(const struct plan *plan, const char *glob)
{
	struct map searched = {0};

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (compile_is_left(job) && !job->rule->by_host && job_runs_tools(job) &&
		    job_may_define(job, bare_glob(glob), &searched))
			return true;
	}
	return false;
}

void summary_check_only(struct plan *plan, bool at_end)
{
	const struct only *only = &plan->config.only;
	struct list matched = {0}, unmatched = {0};
	bool narrowed = false;

	if (!only->count || progress_count(EVENT_ONLY_CHECKED))
		return;

	/* Make does not say what a host's goal needs, so those compiles may never come. */
	bool early = !at_end && compiles_may_follow(plan);
	if (early && list_has(&plan->config.goals, "kernels"))
		return;
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct record *record = job_record(plan->jobs.items[i]);

		narrowed = narrowed || record->partial;
		list_extend(&matched, &record->matched);
	}
	for (size_t i = 0; i < only->count; i++) {
		const struct only_word *word = &only->items[i];

		if (!list_has(&matched, word->word) &&
		    !(early && stale_source_may_define(plan, word->glob)) &&
		    (narrowed || outputs_lack_kernel(plan, word->glob)))
			list_add(&unmatched, word->word);
	}
	if ((early && !unmatched.count) || progress_add(EVENT_ONLY_CHECKED) > 1)
		return;
	for (size_t i = 0; i < unmatched.count; i++)
		warn("KERNELS_ONLY has '%s', which matches no kernel%s%s; `kmk inspect` lists an "
		     "output's kernels",
		     unmatched.items[i], narrowed ? " of the sources that were recompiled" : "",
		     early ? " so far" : "");
}

/* The cubins of one source are one choice of images, as those in a fatbin are. */
static struct archs archs_on_offer(const struct job *job)
{
	struct arch_list list = {0};

	if (!job->rule->per_arch)
		arch_list_parse(job->record->archs, GRAMMAR_OWN, &list);
	for (size_t i = 0; job->rule->per_arch && i < job->unit->jobs.count; i++)
		if (job->unit->jobs.items[i]->rule->per_arch &&
		    job->unit->jobs.items[i]->archs.count)
			archs_add(&list.archs, job->unit->jobs.items[i]->archs.items[0]);
	return list.archs;
}

/* The driver is not started for this: NVML names the GPUs unless a probe already did. */
static struct gpus gpus_at_hand(struct plan *plan, bool has_ptx)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	struct gpus gpus = {0};

	if (plan->config.request->planned.gpus)
		return *choice_gpus(&plan->choice);
	if (!visible || (*visible && *visible != '-'))
		gpus.archs = gpus_installed();
	if (gpus.archs.count || has_ptx)
		gpus.driver = gpus_driver_version();
	return gpus;
}

void summary_check_loading(struct plan *plan)
{
	struct jobs outputs = {0};
	struct map judged = {0};
	bool has_ptx = false;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if ((job->listed || job->extra) && !job->rule->alias &&
		    job_record(job)->status == STATUS_BUILT && job->record->archs) {
			jobs_add(&outputs, job);
			has_ptx = has_ptx || starts_with(job->record->archs, "compute_");
		}
	}
	if (!outputs.count || plan->toolkit.cross)
		return;

	struct gpus gpus = gpus_at_hand(plan, has_ptx);
	for (size_t i = 0; i < outputs.count && (gpus.archs.count || gpus.driver); i++) {
		struct archs archs = archs_on_offer(outputs.items[i]);
		struct list names = archs_names(&archs);

		if (!map_mark(&judged, list_join(&names, " ")))
			continue;
		for (size_t j = 0; j == 0 || j < gpus.archs.count; j++) {
			const char *problem = gate_load_problem(
				&archs, plan->toolkit.release,
				gpus.archs.count ? gpus.archs.items[j].number : 0, gpus.driver);

			if (problem && map_mark(&judged, problem))
				warn("%s%s will not load on this machine: %s",
				     outputs.items[i]->path,
				     outputs.count > 1 ? ", and any output with its archs," : "",
				     problem);
		}
	}
}
