#include "graph/job.h"

#include <sys/stat.h>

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
	if (job->kind == JOB_OPEN_ARCHIVE)
		return format("%s (for its siblings)", job->name);
	if (job->kind == JOB_FOREIGN)
		return unit_title(job->unit);
	if (!job->rule->compiles)
		return layout_is_private(job->file) ? job->name : job->file;
	if (job->binary)
		return unit_title(job->unit);
	if (job->rule->per_arch && job->archs.count)
		return format("%s (%s)", job->name, arch_name("sm_", job->archs.items[0]));
	if (job->rule->one_arch && job->unit->each_arch && job->archs.count)
		return format("%s (%s)", job->name, arch_name("compute_", job->archs.items[0]));
	return job->name;
}

bool job_cannot_run(const struct job *job)
{
	struct stat status;

	return job->rule->program && stat(job->path, &status) == 0 && status.st_size &&
	       !(status.st_mode & S_IXUSR);
}

bool job_runs_tools(const struct job *job)
{
	return job->rule->command && !job->skip && !job->toolkit->problem;
}

char *job_temporary(const struct job *job, const char *name)
{
	const char *folder = layout_path(job->config->state, STATE_TEMPORARY,
	                                 job->folder_name ? job->folder_name : job->id);

	return concat(folder, name ? "/" : NULL, name, NULL);
}

struct list *job_environment(const struct job *job)
{
	struct list *environment = allocate(sizeof(*environment));

	list_extend(environment, &job->config->environment);
	list_add(environment, concat("TMPDIR=", job_temporary(job, NULL), NULL));
	return environment;
}

bool job_writes_byproducts(const struct job *job)
{
	return job->rule->compiles && job_runs_tools(job) &&
	       ((job->unit->byproducts && rule_has_host_code(job->rule)) ||
	        (!job->rule->by_host && flags_have(&job->unit->flags, MEANS_TRACE)));
}

char *job_draft(const struct job *job)
{
	/* Only the extension may differ. */
	if (job_writes_byproducts(job))
		return concat(job->path, "-kmk-draft", NULL);
	return concat(job_temporary(job, "kmk-output"), path_extension(job->file), NULL);
}

static const char *variant_label(const struct binary *binary, const struct unit *unit)
{
	const char *outer = binary ? binary->variant.label : NULL;
	const char *inner = unit ? unit->variant.label : NULL;

	return outer && inner ? concat(outer, " ", inner, NULL) : outer ? outer : inner;
}

const char *job_variant(const struct job *job)
{
	return variant_label(job->binary, job->unit);
}

const char *unit_title(const struct unit *unit)
{
	const char *label = variant_label(unit->binary, unit);

	return label ? format("%s (%s)", unit->source, label) : unit->source;
}

bool unit_has_budget(const struct unit *unit)
{
	return budget_limits(&unit->budget);
}

bool job_may_break_budget(const struct job *job)
{
	return job->unit ? job->unit->may_break_budget
	                 : job->binary && job->binary->optional && job->binary->variant.label;
}

bool binary_has_shared_sibling(const struct binary *binary)
{
	for (size_t i = 0; i < binary->sibling_count; i++)
		if (!binary->siblings[i].as_archive)
			return true;
	return false;
}

bool unit_is_linked_later(const struct unit *unit)
{
	const struct binary *binary = unit->binary;

	return binary && binary->device.rdc && unit->flags.rdc &&
	       (!binary->device.open || binary->declaration->forms[JOB_SHARED]);
}
