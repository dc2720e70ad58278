#include "compiler/depfile.h"

#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "compiler/flag_words.h"
#include "config/tool_words.h"

static void depfile_take(struct list *paths, struct map *seen, struct buffer *word)
{
	const char *path = path_clean(trimmed(buffer_text(word)));

	if (!equal(path, ".") && map_mark(seen, path))
		list_add(paths, path);
	word->size = 0;
}

/*
 * Linkers differ on escapes and on line breaks in the rule, but all follow it with a line "PATH:"
 * for each file. lld's escapes are undone in a second spelling.
 */
static struct list linker_prerequisites(const char *text)
{
	struct list paths = {0};
	struct map seen = {0};
	char *rest = copy_text(text);

	next_line(&rest);
	for (const char *line; (line = next_line(&rest));) {
		if (!ends_with(line, ":") || strchr(BLANKS, *line))
			continue;

		const char *raw = copy_span(line, strlen(line) - 1);
		const char *spellings[] = {
			raw, replaced(replaced(replaced(raw, "\\ ", " "), "\\#", "#"), "$$", "$")};
		for (size_t i = 0; i < 2; i++) {
			struct buffer word = {0};

			buffer_add(&word, spellings[i]);
			depfile_take(&paths, &seen, &word);
		}
	}
	map_free(&seen);
	return paths;
}

struct list depfile_parse(const char *text, enum depfile_writer writer)
{
	if (writer == WRITTEN_BY_LINKER)
		return linker_prerequisites(text);

	struct list paths = {0};
	struct map seen = {0};
	struct buffer word = {0};
	const char *at = text;

	while (*at && !(*at == ':' && strchr(BLANKS, at[1])))
		at++;
	for (at += *at == ':'; *at && *at != '\n'; at++) {
		bool escaped = (*at == '\\' && at[1] == ' ') ||
		               (writer == WRITTEN_BY_GCC &&
		                ((*at == '\\' && at[1] == '#') || (*at == '$' && at[1] == '$')));

		if (escaped) {
			buffer_add_bytes(&word, ++at, 1);
		} else if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) {
			at += at[1] == '\r' ? 2 : 1;
			depfile_take(&paths, &seen, &word);
		} else if (strchr(BLANKS, *at)) {
			if (word.size)
				depfile_take(&paths, &seen, &word);
		} else {
			buffer_add_bytes(&word, at, 1);
		}
	}
	depfile_take(&paths, &seen, &word);
	map_free(&seen);
	buffer_free(&word);
	return paths;
}

static const char *assembler_list_path(const struct job *job)
{
	return job_temporary(job, "assembler.d");
}

static const char *assembler_list_flag(const struct job *job)
{
	return concat("-Wa,--MD=", assembler_list_path(job), NULL);
}

static const char *for_host_compiler(const struct job *job, const char *flag)
{
	return job->rule->by_host ? flag : flag_passed_on("-Xcompiler", flag);
}

static bool host_is_clang(const struct job *job)
{
	return job->toolkit->host_family == HOST_CLANG;
}

bool assembler_runs_at_link(const struct job *job, const struct command *command)
{
	struct list words = command_words(command, WORD_FLAG | WORD_TRIED);

	return job->rule->by_host && host_words_last(&words, "-flto");
}

bool assembler_can_report(const struct job *job, const struct command *command)
{
	return !host_is_clang(job) && !assembler_runs_at_link(job, command);
}

void assembler_request_report(const struct job *job, struct command *command)
{
	command_add(command, WORD_PLUMBING, for_host_compiler(job, assembler_list_flag(job)), NULL);
}

const char *assembler_report_flag(const struct job *job, const struct command *command)
{
	struct list words = command_words(command, WORD_PLUMBING);
	const char *flag = assembler_list_flag(job);

	return list_has(&words, for_host_compiler(job, flag)) ? flag : NULL;
}

bool assembler_ask(const struct job *job, const struct command *command)
{
	struct list argv =
		command_words(command, WORDS_ALL & ~(WORD_LAUNCHER | WORD_PLUMBING | WORD_OUTPUT));
	/* GNU as may not know the directives of clang's debug information. */
	struct list flags = list_split("-fno-lto -g0 -w", " "), *environment = job_environment(job);
	struct outcome outcome;

	list_add_all(&flags, assembler_list_flag(job),
	             host_is_clang(job) ? "-fno-integrated-as" : NULL, NULL);
	for (size_t i = 0; i < flags.count; i++)
		list_add(&argv, for_host_compiler(job, flags.items[i]));
	list_add_all(&argv, "-o", job_temporary(job, "assembled.o"), NULL);
	list_add(environment, "CCACHE_DISABLE=1");
	return process_run(&argv, environment, &outcome);
}

struct list assembler_files(const struct job *job)
{
	const char *text = file_text(assembler_list_path(job));
	const char *folder = path_clean(job_temporary(job, NULL));
	/* It escapes a space and a dollar, and leaves a # alone. */
	struct list listed = depfile_parse(text ? text : "", WRITTEN_BY_GCC), files = {0};

	/* It also lists the name in a .file directive, which it does not open, and last its input.
	 */
	for (size_t i = 0; i < listed.count; i++) {
		const char *path = listed.items[i];

		if (!path_below(path, folder) && file_exists(path) &&
		    !(job->rule->by_host && equal(path, path_base(job->unit->path))) &&
		    !(i + 1 == listed.count && strstr(search_of(job).words, "-save-temps")))
			list_add(&files, path);
	}
	return files;
}

struct list assembler_lookups(const struct job *job)
{
	struct list files = assembler_files(job), paths = {0};
	struct list folders = files.count ? search_of(job).assembler_folders : (struct list){0};

	for (size_t i = 0; i < files.count; i++) {
		list_add(&paths, files.items[i]);
		for (size_t found = 0; found < folders.count; found++) {
			const char *name = path_below(files.items[i], folders.items[found]);

			for (size_t j = 0; name && j < found; j++)
				list_add(&paths, path_clean(path_join(folders.items[j], name)));
		}
	}
	return paths;
}
