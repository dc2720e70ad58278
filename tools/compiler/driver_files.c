#include "compiler/lookups.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "compiler/flag_words.h"
#include "config/link_options.h"
#include "config/tool_words.h"
#include "cuda/toolkit_find.h"

/* Beginnings of flags that involve no file, or only those that a dependency file names. */
#define PLAIN_FLAGS                                                                                \
	"-D -U -L -l -O -g -std= -march= -mtune= -fPIC -fvisibility -pthread -shared -x -isystem"
/* What the driver seeks behind each -B. */
#define PREFIXED_NAMES                                                                             \
	"specs include cc1 cc1plus lto1 as collect2 ld ld.bfd ld.gold ld.lld ld.mold "             \
	"crt1.o Scrt1.o crti.o crtn.o crtbegin.o crtbeginS.o crtend.o crtendS.o"
/* Options of the driver's programs whose values are labels, or are written later. */
#define LABEL_OPTIONS "-o -x -D -U -dumpbase -main-file-name -MT -MQ -include -imacros"
#define LABEL_PREFIXES "-D -U -frandom-seed= -fprofile-instrument-path= -fprofile-generate="

int64_t job_began(const struct job *job)
{
	return stat_cached(job_temporary(job, NULL))->changed;
}

void add_named_file(const struct job *job, const char *value, struct list *files)
{
	int64_t began = job_began(job);
	struct stat info;

	/* A value may have a key of its own, as in -fmodule-file=NAME=FILE. */
	for (; value; value = strchr(value, '=') ? strchr(value, '=') + 1 : NULL)
		if (stat(value, &info) == 0 && S_ISREG(info.st_mode) &&
		    (int64_t)info.st_ctim.tv_sec * 1000000000 + info.st_ctim.tv_nsec < began)
			list_add(files, path_clean(value));
}

static bool flags_are_plain(const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		bool warns = starts_with(word, "-W") && !starts_with_any(word, "-Wa, -Wp,");
		struct cpp_option option = cpp_option_at(words, i);
		/* clang takes a file there for a map of headers. */
		bool searches = option.kind == CPP_FOLDER &&
		                (!file_exists(option.value) || is_folder(option.value));

		if (strchr("-@", *word) && !warns && !searches &&
		    !starts_with_any(word, PLAIN_FLAGS))
			return false;
	}
	return true;
}

/* Those count in every job already, and are large. */
static bool is_toolkit_program(const struct toolkit *toolkit, const char *path)
{
	for (size_t i = 0; i < toolkit->programs.count; i++)
		if (stat_cached(toolkit->programs.items[i].path)->identity ==
		    stat_cached(path)->identity)
			return true;
	return false;
}

void add_program(const struct job *job, const char *path, struct list *files)
{
	const char *binary = binary_behind(path, files);

	if (!is_toolkit_program(job->toolkit, path))
		list_add(files, path_clean(path));
	if (binary && !equal(binary, path_real(path)) && !is_toolkit_program(job->toolkit, binary))
		list_add(files, binary);
}

/* In clang's configuration file, an @FILE starts from the folder of the file that names it. */
static void add_configuration(const char *path, struct list *files)
{
	const char *text = list_has(files, path) ? NULL : file_text(path);
	struct list words = list_split(text ? text : "", BLANKS);

	list_add(files, path);
	for (size_t i = 0; i < words.count; i++)
		if (*words.items[i] == '@')
			add_configuration(
				path_real(path_join(path_folder(path), words.items[i] + 1)), files);
}

static void add_program_files(const struct job *job, const struct list *argv, struct list *files)
{
	const char *program =
		find_program(argv->items[0], request_value(job->config->request, "PATH"));
	struct list words = {argv->items + 1, argv->count - 1};

	if (program)
		add_program(job, program, files);
	words = tool_words_opened(&words, job->rule->binary ? NULL : files);
	if (job->rule->binary) {
		words = link_values(&words, LINK_OTHER);
		for (size_t i = 0; i < words.count; i++)
			add_named_file(job, words.items[i], files);
		return;
	}

	const char *plugins = host_words_last(&words, "-iplugindir=");
	bool uses_profile = host_words_last(&words, "-fprofile-use") ||
	                    host_words_last(&words, "-fbranch-probabilities");
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		bool searched =
			starts_with(word, "-fprebuilt-module-path=") ||
			(uses_profile && starts_with_any(word, "-fprofile-use= -fprofile-dir="));

		if (one_of(word, LABEL_OPTIONS))
			i++;
		else if (searched && is_folder(strchr(word, '=') + 1))
			add_folder_with_files(strchr(word, '=') + 1, files);
		else if (searched)
			list_add(files, path_clean(strchr(word, '=') + 1));
		else if (plugins && starts_with(word, "-fplugin=") && !strpbrk(word, "./"))
			list_add(files, format("%s/%s.so", strchr(plugins, '=') + 1,
			                       strchr(word, '=') + 1));
		else if (equal(word, "-fauto-profile"))
			list_add(files, "fbdata.afdo");
		else if (!starts_with_any(word, LABEL_PREFIXES))
			add_named_file(job, word, files);
	}
}

static void add_prefixed_paths(const struct list *words, struct list *files)
{
	struct list opened = tool_words_opened(words, NULL),
		    names = list_split(PREFIXED_NAMES, " ");

	for (size_t i = 0; i < opened.count; i++) {
		const char *prefix = after_prefix(opened.items[i], "-B");

		if (prefix && !*prefix && i + 1 < opened.count)
			prefix = opened.items[++i];
		if (!prefix)
			continue;
		/* It is a folder if there is one of that name, and else the start of a file's name.
		 */
		if (!is_folder(prefix))
			list_add(files, path_clean(prefix));
		for (size_t j = 0; j < names.count; j++)
			list_add(files, path_clean(concat(prefix, is_folder(prefix) ? "/" : "",
			                                  names.items[j], NULL)));
	}
}

struct list driver_files(const struct job *job, const struct command *command)
{
	struct list words = command_words(command, WORD_FLAG | WORD_TRIED), argv = {0}, files = {0};
	bool plain_c = job->unit && job->unit->language == LANGUAGE_C;

	if (!job->rule->by_host && !job->rule->binary)
		words = flag_words_take_handed("-Xcompiler", &words);
	if (flags_are_plain(&words) && !job->toolkit->host_wrapped)
		return files;
	add_prefixed_paths(&words, &files);
	list_add_all(&argv, job->toolkit->host, "-###", NULL);
	list_extend(&argv, &words);
	if (!job->rule->binary)
		list_add_all(&argv, "-c", "-x", plain_c ? "c" : "c++", NULL);
	list_add_all(&argv, "/dev/null", "-o", job_temporary(job, "null"), NULL);

	char *answer = question_ask(&argv, job_environment(job));
	for (const char *line, *path; (line = next_line(&answer));) {
		struct list program = {0};

		if ((path = after_prefix(line, "Reading specs from ")))
			list_add(&files, path_clean(path));
		else if ((path = after_prefix(line, "Configuration file: ")))
			add_configuration(path_clean(path), &files);
		else if (*line == ' ' && words_split(line, &program) && program.count)
			add_program_files(job, &program, &files);
	}
	return files;
}
