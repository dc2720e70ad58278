#include "graph/job.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"

void jobs_add(struct jobs *jobs, struct job *job)
{
	jobs->items = grow(jobs->items, jobs->count, sizeof(job));
	jobs->items[jobs->count++] = job;
}

void job_depend(struct job *job, struct job *part)
{
	jobs_add(&job->parts, part);
	jobs_add(&part->users, job);
}

char *job_id(const char *file)
{
	return hash_name(hash_text(0, file));
}

const char *job_title(const struct job *job)
{
	if (!job->rule->compiles)
		return layout_is_private(job->file) ? job->name : job->file;
	if (job->binary)
		return job->unit->source;
	if (job->rule->per_arch && job->archs.count)
		return format("%s (%s)", job->name, arch_name("sm_", job->archs.items[0]));
	return job->name;
}

bool job_runs_tools(const struct job *job)
{
	return job->rule->command && !job->skip && !job->toolkit->problem;
}

char *job_temporary(const struct job *job, const char *name)
{
	const char *folder = layout_path(job->config->state, PLACE_TEMPORARY, job->id);

	return concat(folder, name ? "/" : NULL, name, NULL);
}

char *job_draft(const struct job *job)
{
	return concat(job_temporary(job, "kmk-output"), path_extension(job->file), NULL);
}

bool unit_is_linked_later(const struct unit *unit)
{
	return unit->binary && unit->flags.rdc;
}
