#include "graph/planner.h"

#include "base/file.h"
#include "base/memory.h"
#include "cuda/target.h"
#include "cuda/toolkit_find.h"
#include "cuda/toolkit_query.h"
#include "graph/binary.h"
#include "graph/outputs.h"
#include "graph/unit.h"

#define DEFAULT_SOURCES "kernels/**/*.cu"

/* The toolkit is not even looked for, since a broken one must not matter. */
static void plan_skipping(struct plan *plan)
{
	plan->skip_all = plan->toolkit.problem = "KERNELS_SKIP is set";
	if (plan->config.strict)
		notice(&plan->notices.errors,
		       "KERNELS_STRICT refuses KERNELS_SKIP; unset one of them");
	else
		notice(&plan->notices.warnings,
		       "every kernel is skipped, and its output is a placeholder: %s",
		       plan->skip_all);
}

static void plan_toolkit(struct plan *plan)
{
	const struct configuration *config = &plan->config;
	struct toolkit *toolkit = &plan->toolkit;

	toolkit->ccbin = config->ccbin;
	toolkit->target_folder = config->target_folder;
	toolkit_find(toolkit, request_value);
	if (!toolkit->problem)
		toolkit_query(toolkit, &config->environment,
		              config->first_flags.any_host || config->last_flags.any_host,
		              layout_path(config->state, PLACE_TOOLKIT, NULL));
	if (!toolkit->problem)
		toolkit->problem = target_problem(toolkit, request_value);
	if (!toolkit->problem)
		return;
	toolkit->archs = (struct archs){0};
	plan->must_fetch = toolkit->missing && config->missing_nvcc == MISSING_FETCHES;
	if (toolkit->missing && config->missing_nvcc == MISSING_SKIPS && !config->strict) {
		plan->skip_all = "no nvcc was found";
		notice(&plan->notices.warnings,
		       "every kernel is skipped, and its output is a placeholder: %s",
		       toolkit->problem);
	} else if (!plan->must_fetch) {
		notice(&plan->notices.errors, "%s%s", toolkit->problem,
		       toolkit->missing && config->missing_nvcc == MISSING_SKIPS
		               ? "\n  KERNELS_STRICT refuses KERNELS_MISSING_NVCC=skip"
		               : "");
	}
}

/* Sets forms[KIND] to the names that each kind's list declares, and returns them all. */
static struct list binary_names(struct plan *plan, struct map forms[JOB_KIND_COUNT])
{
	struct list all = {0};

	for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++) {
		if (!plan->rules[kind]->binary)
			continue;

		struct list names = declared_words(plan->rules[kind]->variable, &plan->notices);
		for (size_t i = 0; i < names.count; i++)
			map_mark(&forms[kind], names.items[i]);
		list_extend(&all, &names);
	}
	list_sort(&all);
	return all;
}

/* False if the makefile has no list of sources at all. */
static bool plan_outputs(struct plan *plan)
{
	bool any = false;

	for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++) {
		const char *name = plan->rules[kind]->variable;

		if (!rule_lists_sources(plan->rules[kind]))
			continue;
		if (plan->focus && list_has(&plan->focus->declarations, name)) {
			outputs_add_one(plan, (enum job_kind)kind, plan->focus->source);
		} else if (!plan->focus) {
			struct list words = declared_words(name, &plan->notices);

			any = any || (request_variable(name) &&
			              request_variable(name)->origin != FROM_ENVIRONMENT);
			outputs_add(plan, (enum job_kind)kind, &words);
		}
	}
	return any;
}

static bool plan_declared(struct plan *plan)
{
	struct map declared[JOB_KIND_COUNT] = {0};
	struct list names = binary_names(plan, declared);

	settings_load(&plan->settings, &names, &plan->notices);
	plan->sources = sources_begin(&plan->config, &plan->settings);

	bool any = plan_outputs(plan);
	for (size_t i = 0; i < names.count; i++) {
		bool forms[JOB_KIND_COUNT];

		for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++)
			forms[kind] = map_get(&declared[kind], names.items[i]);
		if (!plan->focus ||
		    (plan->focus->binary && equal(plan->focus->binary, names.items[i])))
			binary_add(plan, names.items[i], forms);
	}
	return any || names.count;
}

struct plan *plan_make(const struct rule *const *rules, const struct focus *focus)
{
	struct plan *plan = allocate(sizeof(*plan));
	struct list preset = list_split(DEFAULT_SOURCES, " ");

	plan->rules = rules;
	plan->focus = focus;
	configuration_load(&plan->config, &plan->notices);
	if (plan->config.skip)
		plan_skipping(plan);
	else
		plan_toolkit(plan);
	plan->choice = (struct arch_choice){.config = &plan->config,
	                                    .toolkit = &plan->toolkit,
	                                    .notices = &plan->notices,
	                                    .skipping = plan->skip_all};

	bool declared = plan_declared(plan);
	if (focus)
		return plan;
	if (!declared && is_folder(source_locate("kernels")))
		outputs_add(plan, JOB_CUBIN, &preset);
	if (plan->config.embed_c) {
		outputs_add_embedding(plan, "kernels_embed.h");
		outputs_add_embedding(plan, "kernels_embed.c");
	}
	if (plan->config.embed_rust)
		outputs_add_embedding(plan, "kernels.rs");
	for (size_t i = 0; i < plan->config.goals.count; i++)
		plan_job_for(plan, plan->config.goals.items[i]);
	if (!declared && !plan->sources.names.count && !plan->sources.searched.count)
		notice(&plan->notices.errors,
		       "there is nothing to build; set KERNELS_CUBIN, KERNELS_PTX, KERNELS_FATBIN, "
		       "KERNELS_OBJECT, KERNELS_SHARED, KERNELS_STATIC or KERNELS_PYTHON before "
		       "the include, or "
		       "put .cu files in kernels/");
	units_check_host_flags(plan);
	list_sort(&plan->sources.names);
	list_sort(&plan->sources.missing);
	settings_check_use(&plan->settings, &plan->sources.names);
	return plan;
}

/* "SOURCE in BINARY" or "SOURCE KERNELS_CUBIN KERNELS_PTX". */
struct list focus_words(const struct job *job)
{
	struct list words = {0};

	if (!job->unit || job->extra)
		return words;
	list_add(&words, job->unit->source);
	if (job->binary)
		list_add_all(&words, "in", job->binary->name, NULL);
	for (size_t i = 0; !job->binary && i < job->unit->jobs.count; i++)
		if (!job->unit->jobs.items[i]->extra)
			list_add_new(&words, job->unit->jobs.items[i]->rule->variable);
	return words;
}

const struct focus *focus_parse(int count, char **words)
{
	struct focus *focus = count > 1 ? allocate(sizeof(*focus)) : NULL;

	if (focus)
		focus->source = words[0];
	if (count == 3 && equal(words[1], "in"))
		focus->binary = words[2];
	for (int i = 1; i < count && !focus->binary; i++)
		list_add(&focus->declarations, words[i]);
	return focus;
}
