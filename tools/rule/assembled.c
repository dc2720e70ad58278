#include "rule/assembled.h"

#include "base/hash.h"
#include "compiler/nvcc.h"
#include "rule/unit_checks.h"
#include "state/inputs.h"

/* No preprocessor runs, so there are no headers to list and nothing for a launcher to cache. */
static struct command assemble_command(const struct job *job)
{
	struct command command = {0};
	struct list archs = {0};

	nvcc_begin(&command, job->toolkit, &job->unit->flags);
	for (size_t i = 0; i < job->archs.count; i++)
		nvcc_add_arch(&archs, job->archs.items[i], job->archs.items[i], false);
	command_extend(&command, WORD_ARCH, &archs);
	command_add(&command, WORD_PHASE, job->rule->phase, NULL);
	command_add(&command, WORD_SOURCE, job->unit->path, NULL);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	return command;
}

static uint64_t assemble_key(const struct job *job, uint64_t key)
{
	return hash_list(key, &job->unit->needs);
}

static enum result assemble_run(struct work *work)
{
	const struct job *job = work->job;
	enum result result = work_run_command(work);
	const char *error = first_error(buffer_text(&work->log));

	/* Only what ptxas says of the source is tolerated. The rest is the toolchain's fault. */
	if (result == RESULT_REJECTED && job->unit->optional &&
	    !(error && starts_with(error, "ptxas")))
		return RESULT_BROKEN;
	if (!inputs_record(job, &(struct list){&job->unit->path, 1}, NULL, work->began,
	                   &work->record))
		return work_cannot_write(work, job->config->state);
	return result;
}

const struct rule assembled_cubin_rule = {
	.name = "cubin",
	.verb = "CUBIN",
	.variable = "KERNELS_CUBIN",
	.extension = ".cubin",
	.phase = "-cubin",
	.failure = "did not assemble",
	.compiles = true,
	.image = true,
	.one_arch = true,
	.per_arch = true,
	.command = assemble_command,
	.key = assemble_key,
	.run = assemble_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};

const struct rule assembled_fatbin_rule = {
	.name = "fatbin",
	.verb = "FATBIN",
	.variable = "KERNELS_FATBIN",
	.extension = ".fatbin",
	.phase = "-fatbin",
	.failure = "did not assemble",
	.compiles = true,
	.image = true,
	.command = assemble_command,
	.key = assemble_key,
	.run = assemble_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};
