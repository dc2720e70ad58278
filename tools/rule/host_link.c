#include "rule/host_link.h"

#include <string.h>

#include "analysis/exports.h"
#include "base/file.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "compiler/run_path.h"
#include "config/tool_words.h"
#include "rule/link.h"

#define DEPENDENCY_FLAG "--dependency-file"

static void add_libraries(struct command *command, const struct job *job)
{
	struct list said = command_words(command, WORD_FLAG),
		    libraries = binary_link_flags(job->binary);

	if (job->binary->own_run_path)
		libraries = without_run_paths(&libraries);
	/* The flag changes only the -lstdc++ that g++ adds by itself. */
	for (size_t i = 0; i < libraries.count; i++)
		if (equal(libraries.items[i], "-lstdc++") &&
		    host_words_last(&said, "-static-libstdc++"))
			libraries.items[i] = "-l:libstdc++.a";
	command_extend(command, WORD_TRIED, &job->binary->tried_runtime_words);
	command_extend(command, WORD_FLAG, &libraries);
}

static void drop_refused_try_flags(struct work *work)
{
	struct list tried = command_words(&work->command, WORD_TRIED), taken = {0};

	for (size_t i = 0; i < tried.count; i++) {
		struct list argv = {0};

		list_add_all(&argv, work->job->toolkit->host, "-Werror", tried.items[i],
		             "-fsyntax-only", "-x", "c++", "/dev/null", NULL);
		if (work_ask(work, &argv))
			list_add(&taken, tried.items[i]);
	}
	command_replace(&work->command, WORD_TRIED, &taken);
}

struct command host_link_command(const struct job *job, const struct list *form)
{
	const struct binary *binary = job->binary;
	struct list options = binary_link_options(binary);
	struct list run_path = run_path_flags(job);
	struct command command = {0};

	command_add(&command, WORD_PROGRAM, job->toolkit->host, NULL);
	command_extend(&command, WORD_FLAG, form);
	command_extend(&command, WORD_FLAG, &run_path);
	/* A sibling's own link has shown it whole, and what it needs may be only a stub here. */
	if (binary_has_shared_sibling(binary))
		command_add(&command, WORD_FLAG, "-Wl,--allow-shlib-undefined", NULL);
	command_extend(&command, WORD_FLAG, &job->config->cxxflags);
	command_extend(&command, WORD_FLAG, &job->config->ldflags);
	command_add_parts(&command, job);
	if (binary->exports.count) {
		const char *script = job_temporary(job, "exports.map");

		command_add_file(&command, script, exports_version_script(&binary->exports));
		command_add(&command, WORD_PLUMBING, concat("-Wl,--version-script=", script, NULL),
		            NULL);
	}
	command_extend(&command, WORD_FLAG, &options);
	command_add(&command, WORD_FLAG, "-Wl,--as-needed", NULL);
	add_libraries(&command, job);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	command_add(&command, WORD_PLUMBING,
	            concat("-Wl," DEPENDENCY_FLAG "=", depfile_path(job), NULL), NULL);
	return command;
}

static enum result host_link_step(struct work *work, struct list *files)
{
	if (link_is_empty(work))
		return RESULT_SKIPPED;

	struct list words = command_words(&work->command, WORD_FLAG);
	tool_words_opened(&words, files);
	drop_refused_try_flags(work);

	enum result result = work_run_command(work);
	/* binutils has that flag, which is the last word, since 2.35. */
	if (result == RESULT_REJECTED && strstr(buffer_text(&work->log), DEPENDENCY_FLAG)) {
		work->command.count--;
		work->log = (struct buffer){0};
		result = work_run_command(work);
	}

	const char *text = file_text(depfile_path(work->job));
	struct list read = depfile_parse(text ? text : "", WRITTEN_BY_LINKER);
	for (size_t i = 0; i < read.count; i++)
		if (!path_below(read.items[i], work->folder) && file_exists(read.items[i]))
			list_add(files, read.items[i]);
	return result;
}

enum result host_link_run(struct work *work)
{
	return link_run(work, host_link_step);
}
