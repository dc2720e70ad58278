/* libNAME.a. */
#include "compiler/host.h"
#include "rule/kinds.h"
#include "rule/link.h"

static struct command static_command(const struct job *job)
{
	struct command command = {0};

	command_add(&command, WORD_PROGRAM, job->toolkit->ar ? job->toolkit->ar : "ar", NULL);
	/* q keeps members of one name apart, and D leaves out times and owners. */
	command_add(&command, WORD_FLAG, "qcsD", NULL);
	command_add(&command, WORD_OUTPUT, job_draft(job), NULL);
	command_add_parts(&command, job);
	return command;
}

static enum result static_step(struct work *work, struct list *files)
{
	(void)files;
	return link_is_empty(work) ? RESULT_SKIPPED : work_run_command(work);
}

static enum result static_run(struct work *work)
{
	return link_run(work, static_step);
}

const struct rule static_rule = {
	.name = "static",
	.verb = "STATIC",
	.variable = "KERNELS_STATIC",
	.extension = ".a",
	.binary = true,
	.archive = true,
	.command = static_command,
	.run = static_run,
	.check = binary_check,
	.checks_key = binary_checks_key,
};
