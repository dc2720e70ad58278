#include "build/plan.h"

#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "build/graph.h"
#include "build/targets.h"

#define DEFAULT_SOURCES "kernels/**/*.cu"

static const struct product {
	const char *variable, *extension;
} products[] = {
	[JOB_CUBIN] = {"KERNELS_CUBIN", ".cubin"},
	[JOB_PTX] = {"KERNELS_PTX", ".ptx"},
	[JOB_FATBIN] = {"KERNELS_FATBIN", ".fatbin"},
	[JOB_OBJECT] = {"KERNELS_OBJECT", ".o"},
};

void jobs_add(struct jobs *jobs, struct job *job)
{
	jobs->items = grow(jobs->items, jobs->count, sizeof(job));
	jobs->items[jobs->count++] = job;
}

bool unit_is_linked_later(const struct unit *unit)
{
	return unit->library && unit->library->rdc;
}

bool job_compiles(const struct job *job)
{
	return job->kind <= JOB_HOST;
}

bool job_is_image(const struct job *job)
{
	return job->kind <= JOB_FATBIN || job->kind == JOB_COPY;
}

bool job_is_quiet(const struct job *job)
{
	return job->kind >= JOB_COPY;
}

const char *job_title(const struct job *job)
{
	if (job->kind == JOB_DEVICE_LINK)
		return job->name;
	if (!job_compiles(job))
		return job->file;
	if (job->library)
		return job->unit->source;
	if (job->kind == JOB_CUBIN && job->archs.count)
		return format("%s (%s)", job->name, arch_name("sm_", job->archs.items[0]));
	return job->name;
}

static void report_collision(struct plan *plan, const struct job *first, const struct job *second)
{
	const char *source = second->unit ? second->unit->source : second->file;

	/* NAME.cubin collides too, and one message is enough. */
	if (second->kind == JOB_CUBIN && second->archs.count)
		return;
	notice(&plan->notices.errors,
	       "%s and %s would both be %s; give one another name, as in\n"
	       "  %s.name = %s_%s",
	       first->unit ? first->unit->source : first->file, source, second->path, source,
	       strchr(source, '/') ? path_base(path_folder(source)) : "other", second->name);
}

struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit)
{
	struct job *job = allocate(sizeof(*job));
	const struct job *twin = map_get(&plan->by_file, file);

	*job = (struct job){.kind = kind, .name = file, .file = file, .skip = plan->skip_all};
	job->path = path_join(plan->options.build, file);
	job->id = record_id(file);
	if (unit) {
		job->unit = unit;
		job->name = unit->name;
		job->library = unit->library;
		job->archs = unit->archs;
		job->skip = unit->skip;
		job->listed = !unit->library;
	}
	if (unit && unit->absent) {
		jobs_add(&plan->absent, job);
	} else if (twin) {
		report_collision(plan, twin, job);
	} else {
		map_put(&plan->by_file, file, job);
		jobs_add(&plan->jobs, job);
		if (unit && job_compiles(job))
			jobs_add(&unit->jobs, job);
	}
	return job;
}

void job_depend(struct job *job, struct job *needed)
{
	jobs_add(&job->needs, needed);
	jobs_add(&needed->users, job);
}

static struct archs only_arch(struct arch arch, bool real)
{
	struct archs one = {0};

	arch.real = real;
	arch.ptx = !real;
	archs_add(&one, arch);
	return one;
}

static struct job *add_cubin_for(struct plan *plan, struct unit *unit, struct arch arch)
{
	const char *file = concat(unit->name, arch_name(".sm_", arch), ".cubin", NULL);
	struct job *job = map_get(&plan->by_file, file);

	if (job && job->unit == unit)
		return job;
	job = job_add(plan, JOB_CUBIN, file, unit);
	job->archs = only_arch(arch, true);
	return job;
}

static void add_cubins(struct plan *plan, struct unit *unit)
{
	const char *file = concat(unit->name, ".cubin", NULL);
	struct job *lowest = NULL;

	for (size_t i = 0; i < unit->archs.count; i++) {
		struct job *job = unit->archs.items[i].real
		                          ? add_cubin_for(plan, unit, unit->archs.items[i])
		                          : NULL;

		lowest = lowest ? lowest : job;
	}
	if (unit->gpu_too_new)
		notice(&plan->notices.errors,
		       "a cubin cannot be built: %s; use that toolkit, build a fatbin or PTX, or "
		       "set ARCH",
		       plan->gpu_too_new);
	else if (!lowest && !unit->skip)
		notice(&plan->notices.errors,
		       "%s is wanted as a cubin, but its archs are all PTX only; add one such as "
		       "sm_80",
		       unit->source);
	if (lowest)
		job_depend(job_add(plan, JOB_COPY, file, unit), lowest);
	else
		job_add(plan, JOB_CUBIN, file, unit)->archs = (struct archs){0};
}

static struct unit *image_unit(struct plan *plan, const char *source)
{
	struct unit *unit = map_get(&plan->image_units, source);

	if (!unit) {
		unit = unit_make(plan, source, NULL);
		map_put(&plan->image_units, source, unit);
	}
	return unit;
}

static void add_product(struct plan *plan, enum job_kind kind, const char *source)
{
	if (!is_cuda_source(source)) {
		notice(&plan->notices.errors, "%s in %s is not a .cu file; %s", source,
		       products[kind].variable,
		       is_folder(source) ? format("write %s/**/*.cu", source)
		                         : "host code belongs in a library's .sources");
		return;
	}
	struct unit *unit = image_unit(plan, source);
	if (kind == JOB_CUBIN) {
		add_cubins(plan, unit);
		return;
	}
	struct job *job =
		job_add(plan, kind, concat(unit->name, products[kind].extension, NULL), unit);
	if (kind == JOB_PTX && unit->archs.count)
		job->archs = only_arch(unit->archs.items[0], false);
}

static void add_products(struct plan *plan, enum job_kind kind, const struct list *words)
{
	struct list sources = sources_expand(plan, products[kind].variable, words);

	for (size_t i = 0; i < sources.count; i++)
		add_product(plan, kind, sources.items[i]);
}

/* The declared source with that output name, else the one file in the project with that stem. */
static const char *source_named(struct plan *plan, const char *name)
{
	struct list found = {0};

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct unit *unit = plan->jobs.items[i]->unit;

		if (unit && equal(unit->name, name) && is_cuda_source(unit->source))
			list_add_new(&found, unit->source);
	}
	if (!found.count && !strchr(name, '/') && make_can_hold(name, false))
		glob_expand(concat("**/", name, ".cu", NULL), plan->options.build, &found, NULL);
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

	while (kind < COUNT_OF(products) && !equal(extension, products[kind].extension))
		kind++;
	if (kind == COUNT_OF(products))
		return;
	bool one_arch = kind == JOB_CUBIN && starts_with(path_extension(name), ".sm_") &&
	                arch_parse(path_extension(name) + 1, &arch);
	if (one_arch)
		*strrchr(name, '.') = '\0';

	const char *source = source_named(plan, name);
	if (source && one_arch) {
		const struct job *job = add_cubin_for(plan, image_unit(plan, source), arch);
		const char *problem = targets_unsupported(plan, &job->archs);

		if (problem)
			notice(&plan->notices.errors, "%s: %s", job->path, problem);
	} else if (source && equal(image_unit(plan, source)->name, name)) {
		add_product(plan, (enum job_kind)kind, source);
	}
	for (size_t i = first; i < plan->jobs.count; i++) {
		plan->jobs.items[i]->extra = true;
		plan->jobs.items[i]->listed = false;
	}
}

struct job *plan_job_for(struct plan *plan, const char *path)
{
	const char *file = path_below(path_clean(path), plan->options.build);

	if (file && !map_get(&plan->by_file, file))
		add_extra(plan, file);
	return file ? map_get(&plan->by_file, file) : NULL;
}

const struct unit *plan_renamed_source(struct plan *plan, const char *path)
{
	const char *name = path_stem(path), *source = source_named(plan, name);
	const struct unit *unit = source ? image_unit(plan, source) : NULL;

	return unit && !equal(unit->name, name) ? unit : NULL;
}

static void add_embedding(struct plan *plan, const char *file)
{
	size_t count = plan->jobs.count;
	struct job *job = job_add(plan, JOB_EMBED, file, NULL);

	job->listed = true;
	job->skip = NULL;
	for (size_t i = 0; i < count; i++)
		if (job_is_image(plan->jobs.items[i]))
			job_depend(job, plan->jobs.items[i]);
}

static void plan_toolkit(struct plan *plan)
{
	const struct build_options *options = &plan->options;
	struct toolkit *toolkit = &plan->toolkit;

	toolkit->ccbin = options->ccbin;
	toolkit_find(toolkit, request_value);
	if (!toolkit->problem)
		toolkit_query(toolkit, &options->environment,
		              options->first_flags.any_host || options->last_flags.any_host,
		              options->state);
	if (!toolkit->problem)
		return;
	toolkit->archs = (struct archs){0};
	plan->must_fetch = toolkit->missing && options->missing_nvcc == MISSING_FETCHES;
	if (toolkit->missing && options->missing_nvcc == MISSING_SKIPS && !options->strict) {
		plan->skip_all = "no nvcc was found";
		notice(&plan->notices.warnings,
		       "every kernel is skipped, and its output is a placeholder: %s",
		       toolkit->problem);
	} else if (!plan->must_fetch) {
		notice(&plan->notices.errors, "%s%s", toolkit->problem,
		       toolkit->missing && options->missing_nvcc == MISSING_SKIPS
		               ? "\n  KERNELS_STRICT refuses KERNELS_MISSING_NVCC=skip"
		               : "");
	}
}

static bool plan_declared(struct plan *plan)
{
	struct list shared = declared_words("KERNELS_SHARED", &plan->notices), libraries = {0};
	struct list archived = declared_words("KERNELS_STATIC", &plan->notices);

	list_extend(&libraries, &shared);
	list_extend(&libraries, &archived);
	list_sort(&libraries);
	settings_load(&plan->settings, &libraries, &plan->notices);

	bool any = libraries.count;
	for (size_t kind = 0; kind < COUNT_OF(products); kind++) {
		const struct variable *variable = request_variable(products[kind].variable);
		struct list words = declared_words(products[kind].variable, &plan->notices);

		any = any || (variable && variable->origin != FROM_ENVIRONMENT);
		add_products(plan, (enum job_kind)kind, &words);
	}
	for (size_t i = 0; i < libraries.count; i++)
		library_add(plan, libraries.items[i], list_has(&shared, libraries.items[i]),
		            list_has(&archived, libraries.items[i]));
	return any;
}

struct plan *plan_make(const char *focus)
{
	struct plan *plan = allocate(sizeof(*plan));
	struct list preset = {0};

	plan->focus = focus;
	options_load(&plan->options, &plan->notices);
	plan->excluded = declared_words("KERNELS_EXCLUDE", &plan->notices);
	for (size_t i = 0; i < plan->excluded.count; i++)
		plan->excluded.items[i] = path_clean(plan->excluded.items[i]);
	plan_toolkit(plan);

	bool declared = plan_declared(plan);
	list_add(&preset, DEFAULT_SOURCES);
	if (!declared && is_folder(source_locate("kernels")))
		add_products(plan, JOB_CUBIN, &preset);
	if (focus)
		return plan;
	if (plan->options.embed_c) {
		add_embedding(plan, "kernels_embed.h");
		add_embedding(plan, "kernels_embed.c");
	}
	if (plan->options.embed_rust)
		add_embedding(plan, "kernels.rs");
	for (size_t i = 0; i < plan->options.goals.count; i++)
		plan_job_for(plan, plan->options.goals.items[i]);
	if (!declared && !plan->sources.count && !plan->searched.count)
		notice(&plan->notices.errors,
		       "there is nothing to build; set KERNELS_CUBIN, KERNELS_PTX, KERNELS_FATBIN, "
		       "KERNELS_OBJECT, KERNELS_SHARED or KERNELS_STATIC before the include, or "
		       "put .cu "
		       "files in kernels/");
	list_sort(&plan->sources);
	list_sort(&plan->missing);
	settings_check_use(&plan->settings, &plan->sources);
	return plan;
}
