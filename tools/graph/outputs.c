#include "graph/outputs.h"

#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "graph/binary_jobs.h"
#include "graph/unit.h"

bool rule_lists_sources(const struct rule *rule)
{
	return rule->variable && rule->compiles;
}

static struct archs only_arch(struct arch arch, bool real)
{
	struct archs one = {0};

	arch.real = real;
	arch.ptx = !real;
	archs_add(&one, arch);
	return one;
}

/* NAME.sm_NN.EXT or NAME.compute_NN.EXT. */
static struct job *add_for_arch(struct plan *plan, enum job_kind kind, struct unit *unit,
                                struct arch arch)
{
	const struct rule *rule = plan->rules[kind];
	const char *file =
		concat(unit->name, arch_name(rule->per_arch ? ".sm_" : ".compute_", arch),
	               rule->extension, NULL);
	struct job *job = map_get(&plan->by_file, file);

	if (job && job->unit == unit)
		return job;
	job = job_add(plan, kind, file, unit);
	job->archs = only_arch(arch, rule->per_arch);
	return job;
}

/* A copy is listed as what it is a copy of. */
static struct job *add_copy(struct plan *plan, const char *file, struct job *original)
{
	static struct rule copies[JOB_KIND_COUNT];
	struct job *job = job_new(plan, JOB_COPY, file, original->unit);
	struct rule *rule = &copies[original->kind];

	*rule = *job->rule;
	rule->name = original->rule->name;
	rule->placeholder = original->rule->placeholder;
	rule->image = original->rule->image;
	job->rule = rule;
	job_depend(job_enter(plan, job), original);
	return job;
}

static void check_machine_code(struct plan *plan, const struct rule *rule, const struct unit *unit,
                               bool has_any)
{
	if (unit->gpu_too_new)
		notice(&plan->notices.errors,
		       "a %s cannot be built: %s; use that toolkit, build a fatbin or PTX, or "
		       "set ARCH",
		       rule->name, plan->choice.gpu_too_new);
	else if (!has_any && unit->archs.count && !unit->skip)
		notice(&plan->notices.errors,
		       "%s is wanted as a %s, but its archs are all PTX only; add one such as "
		       "sm_80",
		       unit->source, rule->name);
}

/* See `one_arch` and `per_arch` in struct rule. */
static void fan_out(struct plan *plan, enum job_kind kind, struct unit *unit, const char *extension)
{
	const struct rule *rule = plan->rules[kind];
	const char *file = concat(unit->name, extension, NULL);
	struct job *lowest = NULL;

	for (size_t i = 0; rule->one_arch && i < unit->archs.count; i++) {
		struct arch arch = unit->archs.items[i];
		bool wanted = rule->per_arch ? arch.real : unit->each_arch;
		struct job *job = wanted ? add_for_arch(plan, kind, unit, arch) : NULL;

		lowest = lowest ? lowest : job;
	}
	if (rule->per_arch)
		check_machine_code(plan, rule, unit, lowest);

	struct job *job = lowest ? add_copy(plan, file, lowest) : job_add(plan, kind, file, unit);
	if (rule->per_arch && !lowest)
		job->archs = (struct archs){0};
	else if (rule->one_arch && !rule->per_arch && unit->archs.count)
		job->archs = only_arch(unit->archs.items[0], false);
}

static struct unit *lone_unit(struct plan *plan, const char *source, size_t variant)
{
	const char *key = variant ? format("%s:%zu", source, variant) : source;
	struct unit *unit = map_get(&plan->lone_units, key);

	if (!unit) {
		unit = unit_make(plan, source, NULL, variant);
		map_put(&plan->lone_units, key, unit);
	}
	return unit;
}

/* The variant of the source whose outputs have that name, or NULL. */
static struct unit *lone_unit_named(struct plan *plan, const char *source, const char *name)
{
	for (size_t i = 0, count = unit_variant_count(plan, source, NULL); i < count; i++)
		if (equal(lone_unit(plan, source, i)->name, name))
			return lone_unit(plan, source, i);
	return NULL;
}

/* Whether the makefile lists the unit for outputs of that kind. */
static bool is_declared_as(const struct unit *unit, enum job_kind kind)
{
	for (size_t i = 0; unit && i < unit->jobs.count; i++)
		if (unit->jobs.items[i]->kind == kind && !unit->jobs.items[i]->extra)
			return true;
	return false;
}

/* The member with that output name, if there is just one; a copy, which has jobs of its own. */
static struct unit *sole_member_named(struct plan *plan, const char *name, enum job_kind kind)
{
	const struct unit *found = NULL;

	for (size_t i = 0; i < plan->binary_count; i++) {
		const struct jobs *members = &plan->binaries[i]->own_members;

		for (size_t j = 0; j < members->count; j++) {
			const struct unit *unit = members->items[j]->unit;

			if (!equal(unit->name, name) || !members->items[j]->rule->compiles ||
			    (unit->language != LANGUAGE_CUDA && kind != JOB_OBJECT))
				continue;
			if (found)
				return NULL;
			found = unit;
		}
	}
	if (!found)
		return NULL;

	const char *key = concat(found->binary->folder, " ", name, NULL);
	struct unit *copy = map_get(&plan->lone_units, key);
	if (!copy) {
		copy = allocate(sizeof(*copy));
		*copy = *found;
		copy->jobs = (struct jobs){0};
		map_put(&plan->lone_units, key, copy);
	}
	return copy;
}

void outputs_add_one(struct plan *plan, enum job_kind kind, const char *source, size_t variant)
{
	struct unit *unit = lone_unit(plan, source, variant);

	if (unit->language == LANGUAGE_PTX && !plan->rules[kind]->for_ptx) {
		notice(&plan->notices.errors,
		       "%s in %s is PTX already; move it to KERNELS_CUBIN or KERNELS_FATBIN to "
		       "assemble it",
		       source, plan->rules[kind]->variable);
		return;
	}
	if (unit->language != LANGUAGE_CUDA && unit->language != LANGUAGE_PTX) {
		notice(&plan->notices.errors, "%s in %s is not %s; %s", source,
		       plan->rules[kind]->variable,
		       is_cuda_source(source) ? "CUDA under its -x flag" : "a .cu file",
		       is_folder(source) ? format("write %s/**/*.cu", source)
		                         : "host code belongs in a library's .sources, and CUDA "
		                           "code under another name needs -x cu in its .flags");
		return;
	}
	fan_out(plan, kind, unit, plan->rules[kind]->extension);
}

void outputs_add(struct plan *plan, enum job_kind kind, const struct list *words)
{
	struct list sources = sources_expand(&plan->sources, plan->rules[kind]->variable, words);

	for (size_t i = 0; i < sources.count; i++)
		for (size_t j = 0, count = unit_variant_count(plan, sources.items[i], NULL);
		     j < count; j++)
			outputs_add_one(plan, kind, sources.items[i], j);
}

/* The declared source with that output name, else the one file in the project with that stem. */
static const char *source_named(struct plan *plan, const char *name)
{
	struct list found = {0};

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct unit *unit = plan->jobs.items[i]->unit;

		if (unit && equal(unit->name, name) && unit->language == LANGUAGE_CUDA)
			list_add_new(&found, unit->source);
	}
	if (!found.count && !strchr(name, '/') && make_can_hold(name, false))
		glob_expand(concat("**/", name, ".cu", NULL), plan->config.build, &found, NULL);
	if (found.count > 1)
		notice(&plan->notices.errors,
		       "%s and %s could both be the output %s; declare the one you want, with a "
		       ".name",
		       found.items[0], found.items[1], name);
	return found.count && make_can_hold(found.items[0], false) ? found.items[0] : NULL;
}

static void add_extra(struct plan *plan, const char *file)
{
	const char *extension = path_extension(file);
	char *name = copy_span(file, (size_t)(extension - file));
	size_t kind = 0, first = plan->jobs.count;
	struct arch arch;

	while (kind < JOB_KIND_COUNT && !(rule_lists_sources(plan->rules[kind]) &&
	                                  equal(extension, plan->rules[kind]->extension)))
		kind++;
	if (kind == JOB_KIND_COUNT)
		return;
	bool one_arch = plan->rules[kind]->per_arch && starts_with(path_extension(name), ".sm_") &&
	                arch_parse(path_extension(name) + 1, &arch);
	if (one_arch)
		*strrchr(name, '.') = '\0';

	struct unit *member = sole_member_named(plan, name, (enum job_kind)kind);
	const char *source =
		member && member->language != LANGUAGE_CUDA ? NULL : source_named(plan, name);
	struct unit *unit = source ? lone_unit_named(plan, source, name) : NULL;
	if (member && !is_declared_as(unit, (enum job_kind)kind))
		unit = member;
	if (unit && one_arch) {
		const struct job *job = add_for_arch(plan, (enum job_kind)kind, unit, arch);
		const char *problem = archs_unsupported(&plan->toolkit, &job->archs);

		if (problem)
			notice(&plan->notices.errors, "%s: %s", job->path, problem);
	} else if (unit && unit == member) {
		fan_out(plan, kind == JOB_OBJECT ? member_kind(unit) : (enum job_kind)kind, unit,
		        extension);
	} else if (unit) {
		outputs_add_one(plan, (enum job_kind)kind, source, unit->variant.index);
	}
	for (size_t i = first; i < plan->jobs.count; i++) {
		plan->jobs.items[i]->extra = true;
		plan->jobs.items[i]->listed = plan->jobs.items[i]->dormant = false;
		/* It has a binary's flags, and is no part of that. */
		plan->jobs.items[i]->binary = NULL;
	}
}

struct job *plan_job_for(struct plan *plan, const char *path)
{
	const char *file = path_below(path_clean(path), plan->config.build);

	if (file && !map_get(&plan->by_file, file))
		add_extra(plan, file);
	return file ? map_get(&plan->by_file, file) : NULL;
}

const struct unit *plan_renamed_source(struct plan *plan, const char *path)
{
	const char *name = path_stem(path), *source = source_named(plan, name);
	const struct unit *unit = source ? lone_unit(plan, source, 0) : NULL;

	return unit && !lone_unit_named(plan, source, name) ? unit : NULL;
}

/* A file that kmk writes, even if nothing can be compiled. `first` may be NULL. */
static struct job *add_written(struct plan *plan, enum job_kind kind, const char *file,
                               struct job *first)
{
	struct job *job = job_add(plan, kind, file, NULL);

	job->listed = true;
	job->skip = NULL;
	if (first)
		job_depend(job, first);
	for (size_t i = 0; i < plan->absent.count; i++)
		if (plan->absent.items[i]->rule->image)
			jobs_add(&job->absent_parts, plan->absent.items[i]);
	return job;
}

static void depend_on_images(struct plan *plan, struct job *job)
{
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->rule->image)
			job_depend(job, plan->jobs.items[i]);
}

void outputs_add_embedding(struct plan *plan, const char *file)
{
	depend_on_images(plan, add_written(plan, JOB_EMBED, file, NULL));
}

static struct jobs add_signatures(struct plan *plan)
{
	struct jobs added = {0};

	for (size_t i = 0, count = plan->jobs.count; i < count; i++) {
		struct job *image = plan->jobs.items[i];

		if (!image->rule->image || image->rule->alias)
			continue;

		const char *file = layout_signatures(image->name);
		struct job *job = map_get(&plan->by_file, file);
		if (job && job->unit != image->unit) {
			notice(&plan->notices.errors,
			       "%s and %s would both be %s in the bindings; give one another .name",
			       job->unit->source, image->unit->source, image->name);
			continue;
		}
		if (!job) {
			jobs_add(&added, job = job_add(plan, JOB_SIGNATURES, file, image->unit));
			job->listed = false;
			job->skip = NULL;
		}
		job_depend(job, image);
	}
	return added;
}

void outputs_add_bindings(struct plan *plan)
{
	unsigned languages = plan->config.generate.bindings;
	struct jobs sources = languages ? add_signatures(plan) : (struct jobs){0};

	if (!languages || plan->focus)
		return;

	struct job *all = add_written(plan, JOB_SIGNATURES_FILE, "kernels_bindings.json", NULL);
	for (size_t i = 0; i < sources.count; i++)
		job_depend(all, sources.items[i]);
	if (languages & BIND_C) {
		struct job *header = add_written(plan, JOB_BINDINGS, "kernels_bindings.h", all);
		struct job *source = add_written(plan, JOB_BINDINGS, "kernels_bindings.c", all);

		job_depend(source, header);
		depend_on_images(plan, source);
	}
	if (languages & BIND_RUST)
		depend_on_images(plan, add_written(plan, JOB_BINDINGS, "kernels_bindings.rs", all));
	if (languages & BIND_PYTHON)
		depend_on_images(plan, add_written(plan, JOB_BINDINGS, "kernels_bindings.py", all));
}
