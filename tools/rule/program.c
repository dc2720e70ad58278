/* A program. A test is one too, but `make` does not build it, and it is never installed. */
#include "rule/kinds.h"
#include "rule/link.h"

static struct command program_command(const struct job *job)
{
	struct list flags = {0};

	if (job->binary->checks.exports.count)
		list_add(&flags, "-rdynamic");
	return host_link_command(job, &flags);
}

const struct rule program_rule = {
	.name = "program",
	.verb = "PROGRAM",
	.variable = "KERNELS_PROGRAM",
	.binary = true,
	.program = true,
	.command = program_command,
	.key = link_key,
	.run = host_link_run,
	.check = binary_check,
	.checks_key = binary_checks_key,
};

const struct rule test_rule = {
	.name = "test",
	.verb = "PROGRAM",
	.variable = "KERNELS_TEST",
	.binary = true,
	.program = true,
	.private = true,
	.command = program_command,
	.key = link_key,
	.run = host_link_run,
	.check = binary_check,
	.checks_key = binary_checks_key,
};
