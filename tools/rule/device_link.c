/* The object that joins the relocatable device code of a binary's members. */
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "compiler/nvcc.h"
#include "config/tool_words.h"
#include "graph/siblings.h"
#include "rule/kinds.h"
#include "rule/link.h"

static struct command device_link_command(const struct job *job)
{
	const struct binary *binary = job->binary;
	struct list flags = nvcc_host_flags(&job->config->host.cxxflags), archs = {0};
	struct list nvlink = flags_values(&binary->flags, MEANS_FOR_NVLINK);
	struct command command = {0};

	nvcc_begin_device_link(&command, job->toolkit, &binary->flags);
	command_add(&command, WORD_PHASE, "-dlink", NULL);
	command_add(&command, WORD_FLAG, "-Xcompiler=-fPIC", NULL);
	/* Else nvlink drops each kernel that the library does not launch, though its users may. */
	if (!strstr(list_join(&nvlink, " "), "-host-info"))
		command_add(&command, WORD_FLAG, "-Xnvlink=--ignore-host-info", NULL);
	/*
	 * Each object registers itself through a function that this link defines. Were that
	 * exported, a second library with the same object would call the first one's, and never
	 * register.
	 */
	list_add(&flags, "-Xcompiler=-fvisibility=hidden");
	if (binary->flags.lto)
		list_add(&flags, "-dlto");
	/* nvcc adds -lcudadevrt, and must find the one that the host link will take. */
	for (size_t i = 0; i < binary->lib_count; i++)
		if (binary->libs[i].folder && equal(binary->libs[i].name, "cudadevrt"))
			list_add(&flags,
			         flag_passed_on("-Xnvlink",
			                        concat("-L", binary->libs[i].folder, NULL)));
	for (size_t i = 0; i < binary->device.archives.count; i++)
		list_add(&flags, flag_passed_on("-Xnvlink", binary->device.archives.items[i]));
	command_extend(&command, WORD_FLAG, &flags);
	command_add_parts(&command, job);
	for (size_t i = 0; i < job->archs.count; i++)
		nvcc_add_arch(&archs, job->archs.items[i], job->archs.items[i], false);
	command_extend(&command, WORD_ARCH, &archs);
	command_add(&command, WORD_PLUMBING, "--objdir-as-tempdir", "-Xcompiler=-MD",
	            "-Xcompiler=-MF",
	            flag_passed_on("-Xcompiler", job_temporary(job, STUB_DEPFILE)), NULL);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	return command;
}

static const char *sources_holding(const struct job *job, const char *symbol)
{
	struct list sources = {0};

	for (size_t i = 0; i < job->parts.count; i++) {
		struct buffer bytes = {0};

		if (job->parts.items[i]->unit && file_read(job->parts.items[i]->path, &bytes) &&
		    memmem(bytes.data, bytes.size, symbol, strlen(symbol) + 1))
			list_add(&sources, job->parts.items[i]->unit->source);
		buffer_free(&bytes);
	}
	return sources.count ? list_join(&sources, ", ") : NULL;
}

/* nvlink names a kernel, but not the file that it came from. */
static const char *device_link_advice(const struct job *job, const char *error)
{
	const char *quote = strchr(error, '\'');
	const char *symbol = quote ? copy_span(quote + 1, strcspn(quote + 1, "'")) : NULL;
	const char *sources = symbol && *symbol ? sources_holding(job, symbol) : NULL;

	if (!sources || strstr(error, "Undefined reference"))
		return NULL;
	return format("%s comes from %s; correct it there, or take that file out of %s.sources",
	              symbol, sources, job->binary->subject);
}

static enum result run_device_linker(struct work *work, struct list *files)
{
	const struct toolkit *toolkit = work->job->toolkit;
	const char *library = work->job->binary->flags.lto ? nvvm_misplaced(toolkit) : NULL;
	const char *folder = work_file(work, "toolkit");
	struct list argv = command_words(&work->command, WORDS_ALL);

	if (!library)
		return work_run_command(work);
	list_add(files, library);
	/* Any wrapper goes too, since it would start the toolkit's own nvcc. */
	while (*argv.items[1] != '-')
		argv = (struct list){argv.items + 1, argv.count - 1};
	argv.items[0] = nvvm_mend_toolkit(toolkit, folder);
	return argv.items[0] ? work_run(work, &argv) : work_cannot_write(work, folder);
}

static enum result device_link_step(struct work *work, struct list *files)
{
	const struct binary *binary = work->job->binary;

	if (link_is_empty(work))
		return RESULT_SKIPPED;
	list_extend(files, &binary->device.archives);
	list_extend(files, &work->job->config->step_files);
	flags_add_files(&binary->flags, true, files);
	tool_words_opened(&work->job->config->host.cxxflags, files);

	enum result result = run_device_linker(work, files);
	const char *error = first_error(buffer_text(&work->log));
	if (result == RESULT_REJECTED && error)
		work->advice = device_link_advice(work->job, error);
	return result;
}

static enum result device_link_run(struct work *work)
{
	return link_run(work, device_link_step);
}

/* Its own objects, and those of open archives, which get their real figures here too. */
static struct jobs budgeted_members(const struct job *job)
{
	const struct binary *binary = job->binary;
	struct jobs members = {0};

	for (size_t i = 0; i < job->parts.count; i++)
		if (job->parts.items[i]->unit)
			jobs_add(&members, job->parts.items[i]);
	for (size_t i = 0; i < binary->sibling_count; i++) {
		const struct jobs *open = &binary->siblings[i].binary->device.open_budgets;

		for (size_t j = 0; sibling_is_relocatable(&binary->siblings[i]) && j < open->count;
		     j++)
			jobs_add(&members, open->items[j]);
	}
	return members;
}

static void device_link_check(struct work *work, struct verdict *verdict)
{
	struct jobs members = budgeted_members(work->job);

	for (size_t i = 0; i < members.count; i++) {
		const struct job *member = members.items[i];
		size_t before = verdict->failures.count;

		if (unit_has_budget(member->unit) && stat_cached(member->path)->size)
			gate_budget(work->product, &member->unit->budget,
			            member->unit->flags.lto ? NULL : member->path, verdict);
		for (size_t j = before; j < verdict->failures.count; j++)
			verdict->failures.items[j] = concat(unit_title(member->unit), ": ",
			                                    verdict->failures.items[j], NULL);
	}
	work->excused = job_may_break_budget(work->job);
}

static uint64_t device_link_checks_key(const struct job *job)
{
	struct jobs members = budgeted_members(job);
	uint64_t key = 0;

	for (size_t i = 0; i < members.count; i++)
		key = hash_bytes(key, &members.items[i]->unit->budget, sizeof(struct budget));
	return key;
}

const struct rule device_link_rule = {
	.verb = "DLINK",
	.failure = "failed its device link",
	.command = device_link_command,
	.key = link_key,
	.run = device_link_run,
	.check = device_link_check,
	.checks_key = device_link_checks_key,
};
