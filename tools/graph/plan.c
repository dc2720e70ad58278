#include "graph/plan.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"

static const char *job_origin(const struct job *job)
{
	return job->unit ? job->unit->source : job->binary ? job->binary->subject : job->file;
}

static void report_collision(struct plan *plan, const struct job *first, const struct job *second)
{
	const char *source = job_origin(second);

	/* NAME.cubin collides too, and one message is enough. */
	if ((second->rule->per_arch && second->archs.count) ||
	    (layout_is_private(second->file) && first->binary != second->binary))
		return;
	if (second->binary && !second->binary->declaration->is_source)
		notice(&plan->notices.errors, "%s and %s would both be %s; rename one",
		       job_origin(first), source, second->path);
	else
		notice(&plan->notices.errors,
		       "%s and %s would both be %s; give one another name, as in\n"
		       "  %s.name = %s_%s",
		       job_origin(first), source, second->path, source,
		       strchr(source, '/') ? path_base(path_folder(source)) : "other",
		       second->name);
}

struct job *job_new(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit)
{
	struct job *job = allocate(sizeof(*job));

	*job = (struct job){.kind = kind, .name = file, .file = file, .skip = plan->skip_all};
	job->rule = plan->rules[kind];
	if (unit && unit->language == LANGUAGE_PTX && job->rule->for_ptx)
		job->rule = job->rule->for_ptx;
	job->config = &plan->config;
	job->toolkit = &plan->toolkit;
	job->path = path_join(plan->config.build, file);
	job->id = job_id(file);
	if (unit) {
		job->unit = unit;
		job->name = unit->name;
		job->binary = unit->binary;
		job->archs = unit->archs;
		job->skip = unit->skip;
		job->listed = !unit->binary;
		job->dormant = unit->binary && unit->binary->dormant;
	}
	return job;
}

struct job *job_enter(struct plan *plan, struct job *job)
{
	const struct job *twin = map_get(&plan->by_file, job->file);
	struct unit *unit = job->unit;

	if (unit && unit->absent) {
		jobs_add(&plan->absent, job);
	} else if (twin) {
		report_collision(plan, twin, job);
	} else {
		map_put(&plan->by_file, job->file, job);
		jobs_add(&plan->jobs, job);
		if (unit && job->rule->compiles)
			jobs_add(&unit->jobs, job);
	}
	return job;
}

struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit)
{
	return job_enter(plan, job_new(plan, kind, file, unit));
}

struct job *plan_job_at(const struct plan *plan, const char *path)
{
	const char *file = path_below(path, plan->config.build);

	return file ? map_get(&plan->by_file, file) : NULL;
}
