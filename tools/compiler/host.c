#include "compiler/host.h"

#include "base/path.h"
#include "base/text.h"
#include "compiler/flag_words.h"
#include "config/link_options.h"
#include "config/tool_words.h"

const char *host_language(const struct unit *unit)
{
	return unit->language == LANGUAGE_C ? "c" : "c++";
}

const struct list *packager_flags(const struct job *job)
{
	return job->unit->language == LANGUAGE_C ? &job->config->cflags : &job->config->cxxflags;
}

struct list binary_include_flags(const struct binary *binary)
{
	struct list flags = {0};

	for (size_t i = 0; binary && i < binary->lib_count; i++)
		if (binary->libs[i].include)
			list_add_new(&flags, concat(binary->libs[i].foreign ? "-idirafter" : "-I",
			                            binary->libs[i].include, NULL));
	return flags;
}

char *depfile_path(const struct job *job)
{
	return job_temporary(job, "depends.d");
}

struct command host_compile_command(const struct job *job)
{
	const struct toolkit *toolkit = job->toolkit;
	const struct unit *unit = job->unit;
	struct list includes = binary_include_flags(job->binary);
	struct list flags = flag_words_for_host(&unit->flags, host_language(unit));
	struct command command = {0};

	command_extend(&command, WORD_LAUNCHER, &job->config->launcher);
	command_add(&command, WORD_PROGRAM, toolkit->host, NULL);
	command_add(&command, WORD_FLAG, "-x", host_language(unit), NULL);
	command_extend(&command, WORD_FLAG, &flags);
	command_extend(&command, WORD_FLAG, &includes);
	command_extend(&command, WORD_FLAG, packager_flags(job));
	if (unit->flags.host_standard && unit->language == LANGUAGE_CXX)
		command_add(&command, WORD_FLAG, concat("-std=", unit->flags.host_standard, NULL),
		            NULL);
	command_extend(&command, WORD_FLAG, &unit->host_flags);
	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (!list_has(&toolkit->host_include_folders, toolkit->include_folders.items[i]))
			command_add(&command, WORD_FLAG, "-isystem",
			            toolkit->include_folders.items[i], NULL);
	command_add(&command, WORD_FLAG, "-fPIC", NULL);
	command_extend(&command, WORD_TRIED, &unit->try_flags);
	command_add(&command, WORD_PHASE, job->rule->phase, NULL);
	command_add(&command, WORD_PLUMBING, "-MD", "-MF", depfile_path(job), NULL);
	command_add(&command, WORD_SOURCE, unit->path, NULL);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	return command;
}

void command_add_parts(struct command *command, const struct job *job)
{
	for (size_t i = 0; i < job->parts.count; i++)
		command_add(command, WORD_PART, job->parts.items[i]->path, NULL);
}

struct list binary_link_options(const struct binary *binary)
{
	struct list words = flag_words_for_link(&binary->flags);

	for (size_t i = 0; i < binary->runtime_words.count; i++)
		list_add_new(&words, binary->runtime_words.items[i]);
	list_extend(&words, &binary->ldflags);
	return words;
}

struct list archive_link_options(const struct binary *binary)
{
	struct list words = binary_link_options(binary), kept = {0};
	struct link_options options = link_options_read(&words);

	for (size_t i = 0; i < options.count; i++) {
		const char *word = options.items[i].words.items[0], *value = options.items[i].value;
		enum link_role role = options.items[i].role;

		if (role == LINK_FOLDER || role == LINK_LIBRARY)
			list_add(&kept, concat(role == LINK_FOLDER ? "-L" : "-l", value, NULL));
		else if (role == LINK_RUN_PATH && *value == '/')
			library_add_run_path(value, &kept);
		else if (role == LINK_INPUT && one_of(path_extension(value), ".a .so"))
			list_add(&kept, value);
		else if (role == LINK_INPUT && !ends_with(value, ".o"))
			list_add(&kept, path_absolute(value));
		else if (host_word_needs_runtime(word))
			list_add(&kept, word);
	}
	return kept;
}

struct list binary_link_flags(const struct binary *binary)
{
	struct list flags = {0};

	for (size_t i = 0; i < binary->sibling_count; i++) {
		if (binary->siblings[i].as_archive && binary->siblings[i].linked) {
			struct list options = archive_link_options(binary->siblings[i].binary);

			list_extend(&flags, &options);
		}
	}
	for (size_t i = 0; i < binary->lib_count; i++) {
		const char *runtime = binary->libs[binary->lib_count - 1].folder;

		if (binary->libs[i].foreign && runtime)
			list_add_new(&flags, concat("-L", runtime, NULL));
		library_add_flags(&binary->libs[i], &flags);
	}
	/* Launch stubs need libstdc++; before glibc 2.34, cudart needs the last three. */
	list_add_all(&flags,
	             list_has(&binary->runtime_words, "-stdlib=libc++") ? "-lc++" : "-lstdc++",
	             "-lm", "-ldl", "-lrt", "-lpthread", NULL);
	return flags;
}
