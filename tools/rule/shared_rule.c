/* libNAME.so. */
#include "rule/host_link.h"
#include "rule/instrumented.h"
#include "rule/kinds.h"
#include "rule/link.h"

static struct command shared_command(const struct job *job)
{
	struct list flags = {0};

	list_add_all(&flags, "-shared", "-Wl,-z,defs",
	             concat("-Wl,-soname,", job->binary->soname, NULL), NULL);
	return host_link_command(job, &flags);
}

static void shared_check(struct work *work, struct verdict *verdict)
{
	struct list siblings = shared_sibling_paths(work->job->binary);

	binary_check(work, verdict);
	if (work->job->binary->verify && !verdict->failures.count)
		instrumented_call(work, work->job->binary->verify, &siblings, verdict);
}

const struct rule shared_rule = {
	.name = "shared",
	.verb = "SHARED",
	.variable = "KERNELS_SHARED",
	.extension = ".so",
	.binary = true,
	.library = true,
	.command = shared_command,
	.key = link_key,
	.run = host_link_run,
	.check = shared_check,
	.checks_key = binary_checks_key,
};
