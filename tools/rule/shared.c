/* libNAME.so. */
#include <unistd.h>

#include "base/path.h"
#include "compiler/host.h"
#include "config/tool_words.h"
#include "rule/kinds.h"
#include "rule/link.h"

/* clang leaves a sanitizer's runtime for the program to bring, and so does gcc if it is static. */
static bool leaves_sanitizer_undefined(const struct job *job)
{
	struct list said = binary_link_options(job->binary);

	list_extend(&said, &job->binary->link.tried_runtime_words);
	list_extend(&said, &job->config->host.cxxflags);
	list_extend(&said, &job->config->host.ldflags);
	if (!host_words_last(&said, "-fsanitize="))
		return false;
	if (job->toolkit->host_family == HOST_CLANG)
		return !host_words_last(&said, "-shared-lib");
	return host_words_last(&said, "-static-libasan") ||
	       host_words_last(&said, "-static-libtsan");
}

static struct command shared_command(const struct job *job)
{
	struct list flags = list_split("-shared", " ");

	if (!leaves_sanitizer_undefined(job))
		list_add(&flags, "-Wl,-z,defs");
	list_add(&flags, concat("-Wl,-soname,", job->binary->soname, NULL));
	return host_link_command(job, &flags);
}

static void shared_check(struct work *work, struct verdict *verdict)
{
	struct list siblings = shared_sibling_paths(work->job->binary);

	binary_check(work, verdict);
	if (work->job->binary->checks.verify && !verdict->failures.count)
		instrumented_call(work, work->job->binary->checks.verify, &siblings, verdict);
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

/* libNAME.so.N: the link that the loader looks for. */

static enum result soname_step(struct work *work, struct list *files)
{
	return symlink(path_base(files->items[0]), work->product) == 0
	               ? RESULT_MADE
	               : work_cannot_write(work, work->product);
}

static enum result soname_run(struct work *work)
{
	return link_run(work, soname_step);
}

const struct rule soname_rule = {
	.alias = true,
	.symlink = true,
	.run = soname_run,
};
