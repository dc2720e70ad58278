#include "base/file.h"
#include "build/work.h"

static bool has_limits(const struct budget *budget)
{
	return budget->regs != NO_LIMIT || budget->stack != NO_LIMIT ||
	       budget->shared != NO_LIMIT || budget->spills != NO_LIMIT;
}

/* PTX has no registers or stack yet, so they are measured on what ptxas makes of it. */
static const char *measurable(struct work *work, const char *product)
{
	const char *cubin = work_file(work, "trial.cubin");

	if (work->job->kind != JOB_PTX)
		return product;
	if (file_exists(cubin) ||
	    assemble_ptx(work, product, work->job->archs.items[0], cubin) == RESULT_MADE)
		return cubin;
	return product;
}

static void check_compiled(struct work *work, const char *product, struct verdict *verdict)
{
	const struct unit *unit = work->job->unit;

	if (unit->entries.count)
		gate_entries(product, &unit->entries, verdict);
	if (has_limits(&unit->budget) && !unit_is_linked_later(unit))
		gate_budget(measurable(work, product), &unit->budget, NULL, verdict);
}

static void check_device_link(const struct job *job, const char *product, struct verdict *verdict)
{
	for (size_t i = 0; i < job->needs.count; i++) {
		const struct job *member = job->needs.items[i];
		size_t before = verdict->failures.count;

		if (has_limits(&member->unit->budget) && sight(member->path)->size)
			gate_budget(product, &member->unit->budget,
			            member->unit->flags.lto ? NULL : member->path, verdict);
		for (size_t j = before; j < verdict->failures.count; j++)
			verdict->failures.items[j] = concat(member->unit->source, ": ",
			                                    verdict->failures.items[j], NULL);
	}
}

static void check_library(const struct job *job, const char *product, struct verdict *verdict)
{
	const struct library *library = job->library;

	if (library->exports.count)
		gate_exports(product, &library->exports, verdict);
	if (library->entries.count)
		gate_entries(product, &library->entries, verdict);
	if (job->kind == JOB_SHARED && library->verify && !verdict->failures.count)
		gate_call(product, library->verify, verdict);
}

struct verdict check_product(struct work *work, const char *product)
{
	const struct job *job = work->job;
	struct verdict verdict = {0};

	if (job->kind <= JOB_OBJECT)
		check_compiled(work, product, &verdict);
	else if (job->kind == JOB_DEVICE_LINK)
		check_device_link(job, product, &verdict);
	else if (job->kind == JOB_SHARED || job->kind == JOB_STATIC)
		check_library(job, product, &verdict);
	return verdict;
}
