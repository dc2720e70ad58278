/* libNAME.a. */
#include "base/file.h"
#include "compiler/host.h"
#include "config/tool_words.h"
#include "rule/kinds.h"
#include "rule/link.h"

static struct command static_command(const struct job *job)
{
	const char *chosen = flags_value(&job->binary->flags, MEANS_ARCHIVER);
	struct list options = flags_values(&job->binary->flags, MEANS_FOR_ARCHIVER);
	struct command command = {0};

	if (chosen)
		command_add(&command, WORD_FLAG, chosen, NULL);
	else
		command_add(&command, WORD_PROGRAM, job->toolkit->ar ? job->toolkit->ar : "ar",
		            NULL);
	/* q keeps members of one name apart, and D leaves out times and owners. */
	command_add(&command, WORD_FLAG, "qcsD", NULL);
	command_extend(&command, WORD_FLAG, &options);
	command_add(&command, WORD_OUTPUT, job_draft(job), NULL);
	command_add_parts(&command, job);
	return command;
}

static enum result static_step(struct work *work, struct list *files)
{
	const char *chosen = flags_value(&work->job->binary->flags, MEANS_ARCHIVER);
	struct list words = command_words(&work->command, WORD_FLAG);

	if (chosen &&
	    (chosen = find_program(chosen, request_value(work->job->config->request, "PATH"))))
		list_add(files, chosen);
	tool_words_opened(&words, files);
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
	.library = true,
	.archive = true,
	.command = static_command,
	.key = link_key,
	.run = static_run,
	.check = binary_check,
	.checks_key = binary_checks_key,
};

/* The same members without their device link, for a sibling that does its own. */
const struct rule open_archive_rule = {
	.verb = "STATIC",
	.archive = true,
	.command = static_command,
	.key = link_key,
	.run = static_run,
};
