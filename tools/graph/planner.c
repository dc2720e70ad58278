#include "graph/planner.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "cuda/target.h"
#include "cuda/toolkit.h"
#include "cuda/toolkit_find.h"
#include "graph/binary.h"
#include "graph/binary_jobs.h"
#include "graph/binary_libs.h"
#include "graph/declaration.h"
#include "graph/outputs.h"
#include "graph/unit.h"

#define DEFAULT_SOURCES "kernels/**/*.cu"

static void warn_all_skipped(struct plan *plan)
{
	notice(&plan->notices.warnings,
	       "every kernel is skipped, and its output is a placeholder: %s",
	       plan->toolkit.problem);
}

/* The toolkit is not even looked for, since a broken one must not matter. */
static void plan_skipping(struct plan *plan, bool asked)
{
	plan->skip_all = plan->toolkit.problem = "KERNELS_SKIP is set";
	if (!asked)
		return;
	if (plan->config.strict)
		notice(&plan->notices.errors,
		       "KERNELS_STRICT refuses KERNELS_SKIP; unset one of them");
	else
		warn_all_skipped(plan);
}

static void plan_toolkit(struct plan *plan)
{
	const struct configuration *config = &plan->config;
	struct toolkit *toolkit = &plan->toolkit;

	toolkit->ccbin = config->ccbin;
	toolkit->target_folder = config->target_folder;
	toolkit_find(toolkit, toolkit->variables);
	if (!toolkit->problem)
		toolkit_query(toolkit, &config->environment,
		              config->first_flags.any_host || config->last_flags.any_host,
		              layout_path(config->state, STATE_TOOLKIT, NULL));
	if (!toolkit->problem)
		toolkit->problem = target_problem(toolkit, toolkit->variables);
	if (!toolkit->problem && target_warning(toolkit, toolkit->variables))
		notice(&plan->notices.warnings, "%s", target_warning(toolkit, toolkit->variables));
	if (!toolkit->problem)
		return;
	toolkit->archs = (struct archs){0};
	plan->must_fetch = toolkit->missing && config->missing_nvcc == MISSING_FETCHES;
	if (toolkit->missing && config->missing_nvcc == MISSING_SKIPS && !config->strict) {
		plan->skip_all = "no nvcc was found";
		warn_all_skipped(plan);
	} else if (!plan->must_fetch) {
		notice(&plan->notices.errors, "%s%s", toolkit->problem,
		       toolkit->missing && config->missing_nvcc == MISSING_SKIPS
		               ? "\n  KERNELS_STRICT refuses KERNELS_MISSING_NVCC=skip"
		               : "");
	}
}

/* False if the makefile sets no list at all, not even an empty one. */
static bool plan_outputs(struct plan *plan)
{
	const struct focus *focus = plan->focus;
	bool any = false;

	for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++) {
		const char *name = plan->rules[kind]->variable;

		any |= name && request_variable(plan->config.request, name) &&
		       request_variable(plan->config.request, name)->origin != FROM_ENVIRONMENT;
		if (!rule_lists_sources(plan->rules[kind]))
			continue;
		if (focus && list_has(&focus->unit.lists, name)) {
			outputs_add_one(plan, (enum job_kind)kind, focus->unit.name,
			                focus->unit.variant);
		} else if (!focus || (focus->lone_objects && kind == JOB_OBJECT)) {
			struct list words =
				declared_words(plan->config.request, name, &plan->notices);

			outputs_add(plan, (enum job_kind)kind, &words);
		}
	}
	return any;
}

static int binary_order(const void *left, const void *right)
{
	const struct binary *a = *(struct binary *const *)left, *b = *(struct binary *const *)right;
	int order = declaration_compare(a->declaration, b->declaration);

	return order ? order : (int)a->variant.index - (int)b->variant.index;
}

static struct binary *open_focused(struct plan *plan, const struct focused *focused)
{
	struct declaration *declaration = map_get(&plan->by_subject, focused->name);

	return declaration && declaration_read(plan, declaration) &&
	                       focused->variant < variants_count(declaration->variants)
	               ? binary_open(plan, declaration, focused->variant)
	               : NULL;
}

/* Opens the binaries of the focus. Returns the folders of those whose members bear on its link. */
static struct map open_focus(struct plan *plan)
{
	struct map whole = {0};

	for (size_t i = 0; i < plan->focus->binary_count; i++) {
		struct binary *binary = open_focused(plan, &plan->focus->binaries[i]);

		if (binary && plan->focus->unit.name) {
			members_add_one(plan, binary, plan->focus->unit.name,
			                plan->focus->unit.variant);
		} else if (binary) {
			map_mark(&whole, binary->folder);
			for (size_t j = 0; i == 0 && j < binary->sibling_count; j++)
				if (binary->siblings[j].as_archive)
					map_mark(&whole, binary->siblings[j].binary->folder);
		}
	}
	return whole;
}

static void open_all(struct plan *plan)
{
	for (size_t i = 0; i < plan->declaration_count; i++) {
		struct declaration *declaration = plan->declarations[i];

		if (declaration_read(plan, declaration))
			for (size_t j = 0; j < variants_count(declaration->variants); j++)
				binary_open(plan, declaration, j);
	}
}

static void plan_binaries(struct plan *plan)
{
	struct map whole = {0};

	if (plan->focus)
		whole = open_focus(plan);
	else
		open_all(plan);
	for (size_t i = 0; plan->binary_count && i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->kind == JOB_OBJECT && !plan->jobs.items[i]->binary)
			members_offer(plan, plan->jobs.items[i]);

	/* Who lends a member to whom must not depend on the order in which they were opened. */
	struct binary **sorted = allocate(plan->binary_count * sizeof(*sorted));
	for (size_t i = 0; i < plan->binary_count; i++)
		sorted[i] = plan->binaries[i];
	qsort(sorted, plan->binary_count, sizeof(*sorted), binary_order);
	for (size_t i = 0; i < plan->binary_count; i++)
		if (!sorted[i]->test.script && (!plan->focus || map_get(&whole, sorted[i]->folder)))
			members_add(plan, sorted[i]);
	free(sorted);
	for (size_t i = 0; i < plan->binary_count; i++) {
		if (!plan->binaries[i]->test.script)
			binary_finish_libs(plan, plan->binaries[i]);
		if (!plan->focus || !plan->focus->unit.name)
			links_add(plan, plan->binaries[i]);
	}
}

static bool plan_declared(struct plan *plan)
{
	declarations_load(plan);

	bool any = plan_outputs(plan);
	plan_binaries(plan);
	return any;
}

/* A source that is itself an output, as kernels_embed.c, is not missing: it has our own rule. */
static void drop_own_outputs(const struct plan *plan, struct list *paths)
{
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++)
		if (!plan_job_at(plan, paths->items[i]))
			paths->items[kept++] = paths->items[i];
	paths->count = kept;
}

/* With every list switched off, there is no need for a toolkit, nor any source for a setting. */
static void plan_nothing(struct plan *plan)
{
	struct list errors = {0};

	for (size_t i = 0; i < plan->notices.errors.count; i++)
		if (!plan->toolkit.problem ||
		    !starts_with(plan->notices.errors.items[i], plan->toolkit.problem))
			list_add(&errors, plan->notices.errors.items[i]);
	plan->notices.errors = errors;
	plan->must_fetch = false;
}

static struct plan *plan_open(struct request *request, bool with_toolkit)
{
	struct plan *plan = allocate(sizeof(*plan));

	configuration_load(request, &plan->config, &plan->notices);
	plan->toolkit.variables = &request->values;
	if (plan->config.skip || !with_toolkit)
		plan_skipping(plan, with_toolkit);
	else
		plan_toolkit(plan);
	plan->choice = (struct arch_choice){.config = &plan->config,
	                                    .toolkit = &plan->toolkit,
	                                    .notices = &plan->notices,
	                                    .skipping = plan->skip_all};
	return plan;
}

struct plan *plan_begin(struct request *request)
{
	return plan_open(request, true);
}

static struct plan *plan_fill(struct plan *plan, const struct rule *const *rules,
                              const struct focus *focus)
{
	struct list preset = list_split(DEFAULT_SOURCES, " ");

	plan->rules = rules;
	plan->focus = focus;

	bool declared = plan_declared(plan);
	if (focus) {
		outputs_add_bindings(plan);
		return plan;
	}
	if (!declared && is_folder(source_locate(plan->config.request, "kernels")))
		outputs_add(plan, JOB_CUBIN, &preset);
	if (plan->config.generate.embed_c) {
		outputs_add_embedding(plan, "kernels_embed.h");
		outputs_add_embedding(plan, "kernels_embed.c");
	}
	if (plan->config.generate.embed_rust)
		outputs_add_embedding(plan, "kernels.rs");
	outputs_add_bindings(plan);
	for (size_t i = 0; i < plan->config.goals.count; i++)
		plan_job_for(plan, plan->config.goals.items[i]);
	if (!declared && !plan->sources.names.count && !plan->sources.searched.count)
		notice(&plan->notices.errors,
		       "there is nothing to build; set KERNELS_CUBIN, KERNELS_PTX, KERNELS_FATBIN, "
		       "KERNELS_OBJECT, KERNELS_SHARED, KERNELS_STATIC, KERNELS_PROGRAM or "
		       "KERNELS_PYTHON before the include, or put .cu files in kernels/");
	units_check_host_flags(plan);
	list_sort(&plan->sources.names);
	drop_own_outputs(plan, &plan->sources.missing);
	list_sort(&plan->sources.missing);
	if (declared && !plan->jobs.count && !plan->sources.names.count)
		plan_nothing(plan);
	else
		settings_check_use(&plan->settings, &plan->sources.names);
	return plan;
}

struct plan *plan_make(struct request *request, const struct rule *const *rules,
                       const struct focus *focus)
{
	return plan_fill(plan_open(request, true), rules, focus);
}

struct plan *plan_without_toolkit(struct request *request, const struct rule *const *rules)
{
	return plan_fill(plan_open(request, false), rules, NULL);
}
