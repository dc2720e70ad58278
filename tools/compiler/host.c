#include "compiler/host.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "compiler/flag_words.h"
#include "compiler/launcher.h"
#include "config/link_options.h"
#include "config/tool_words.h"

const char *host_language(const struct unit *unit)
{
	return unit->language == LANGUAGE_C ? "c" : "c++";
}

const struct list *packager_flags(const struct job *job)
{
	return job->unit->language == LANGUAGE_C ? &job->config->host.cflags
	                                         : &job->config->host.cxxflags;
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
	struct list includes = binary_include_flags(unit->binary);
	struct list flags = flag_words_for_host(&unit->flags, host_language(unit));
	struct command command = {0};

	launcher_begin(&command, job->config);
	command_add(&command, WORD_PROGRAM, toolkit->host, NULL);
	if (!unit->assembler)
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
	/* Assembly takes the flags of C, and clang would warn of each that it has no use for. */
	if (unit->assembler)
		command_add(&command, WORD_FLAG, "-x", unit->assembler,
		            toolkit->host_family == HOST_CLANG ? "-Qunused-arguments" : NULL, NULL);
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

	for (size_t i = 0; i < binary->link.runtime_words.count; i++)
		list_add_new(&words, binary->link.runtime_words.items[i]);
	list_extend(&words, &binary->link.ldflags);
	return words;
}

/* Those that name libraries, or that bring in one of the compiler's. */
static void add_library_option(struct list *kept, const struct link_option *option)
{
	const char *value = option->value;

	if (option->role == LINK_FOLDER || option->role == LINK_LIBRARY)
		list_add(kept, concat(option->role == LINK_FOLDER ? "-L" : "-l", value, NULL));
	else if (option->role == LINK_RUN_PATH && *value == '/')
		library_add_run_path(value, kept);
	else if (option->role == LINK_INPUT && one_of(path_extension(value), ".a .so"))
		list_add(kept, value);
	else if (option->role == LINK_INPUT && !ends_with(value, ".o"))
		list_add(kept, path_absolute(value));
	else if (host_word_needs_runtime(option->words.items[0]))
		list_add(kept, option->words.items[0]);
}

/* Of the archive's own flags, those that its user must obey in its place. */
static void add_own_option(struct list *kept, const struct binary *binary,
                           const struct link_option *option)
{
	/* Any other is taken to be meant for the library's .so, if it has one. */
	bool for_user = option->role == LINK_SYMBOL || !binary->jobs.shared;

	for (size_t i = 0; i < option->words.count; i++)
		if (!list_has(&binary->link.own_words, option->words.items[i]))
			return;
	if (option->role == LINK_INPUT)
		list_add(kept, path_absolute(option->value));
	/* CMake and pkg-config would part an option from its value. */
	else if (for_user && option->words.count == 2 && !strchr(option->value, ',') &&
	         (option->role == LINK_SYMBOL || one_of(option->name, "-z -T")))
		list_add(kept, concat(option->name[2] ? "-Wl,-" : "-Wl,", option->name, ",",
		                      option->value, NULL));
	else if (for_user)
		list_extend(kept, &option->words);
}

/* A .so that holds the archive has obeyed its flags, and leaves only its libraries to its user. */
static struct list passed_on_options(const struct binary *binary, bool only_libraries)
{
	struct list words = binary_link_options(binary), kept = {0}, scoped = {0};
	struct link_options options = link_options_read(&words);
	bool has_mode = false;

	for (size_t i = 0; i < options.count; i++) {
		const struct link_option *option = &options.items[i];
		size_t before = kept.count;

		add_library_option(&kept, option);
		if (only_libraries || kept.count > before ||
		    (option->role == LINK_RUN_PATH && *option->value == '/'))
			continue;
		has_mode |= option->role == LINK_MODE;
		if (option->role == LINK_MODE)
			list_extend(&kept, &option->words);
		else
			add_own_option(&kept, binary, option);
	}
	if (!has_mode)
		return kept;
	/* A mode that is left on holds for the archive's .libs, and for nothing of its user's. */
	list_add(&scoped, "-Wl,--push-state");
	list_extend(&scoped, &kept);
	for (size_t i = 0; i < binary->link.own_lib_count; i++)
		library_add_flags(&binary->libs[i], &scoped);
	list_add(&scoped, "-Wl,--pop-state");
	return scoped;
}

struct list archive_link_options(const struct binary *binary)
{
	return passed_on_options(binary, false);
}

/* An object can be linked only once, though several of them may name it. */
static void add_archives_options(const struct binary *binary, struct list *flags)
{
	struct list own = binary_link_options(binary), objects = link_values(&own, LINK_INPUT);

	for (size_t i = 0; i < objects.count; i++)
		objects.items[i] = path_absolute(objects.items[i]);
	for (size_t i = 0; i < binary->sibling_count; i++) {
		const struct sibling *sibling = &binary->siblings[i];
		struct list words = sibling->as_archive && sibling->linked
		                            ? passed_on_options(sibling->binary, sibling->in_shared)
		                            : (struct list){0};

		for (size_t j = 0; j < words.count; j++) {
			const char *word = words.items[j];
			bool object = is_link_input(word) && ends_with(word, ".o");

			if (!object || !list_has(&objects, word))
				list_add(flags, word);
			if (object)
				list_add(&objects, word);
		}
	}
}

struct list binary_link_flags(const struct binary *binary)
{
	struct list flags = {0};

	/* Other builds turn a path into -L and -l, and would find what hides it. */
	for (size_t i = 0; i < binary->link.first_run_path.count; i++) {
		list_add(&flags, concat("-L", binary->link.first_run_path.items[i], NULL));
		library_add_run_path(binary->link.first_run_path.items[i], &flags);
	}
	if (binary->sibling_count)
		add_archives_options(binary, &flags);
	for (size_t i = 0; i < binary->lib_count; i++) {
		const char *runtime = binary->libs[binary->lib_count - 1].folder;

		if (binary->libs[i].foreign && runtime)
			list_add_new(&flags, concat("-L", runtime, NULL));
		library_add_flags(&binary->libs[i], &flags);
	}
	/* Launch stubs need libstdc++; before glibc 2.34, cudart needs the last three. */
	list_add_all(&flags,
	             list_has(&binary->link.runtime_words, "-stdlib=libc++") ? "-lc++" : "-lstdc++",
	             "-lm", "-ldl", "-lrt", "-lpthread", NULL);
	return flags;
}
