#include "compiler/lookups.h"

#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/flag_words.h"
#include "compiler/search.h"
#include "config/link_options.h"
#include "config/tool_words.h"
#include "image/archive.h"

/* GNU ld tries these by itself, after all that the compiler gives it. */
#define LINKER_FOLDERS "/usr/local/lib64 /usr/local/lib"

enum { LONGEST_LINKER_SCRIPT = 1 << 20 };

struct link_words {
	struct list folders, libraries; /* the values of -L and -l */
	struct list files;
	const char *linker; /* from -fuse-ld */
};

static struct link_words link_words_of(const struct job *job, const struct command *command)
{
	bool by_nvlink = !job->rule->binary;
	struct list own = command_words(command, WORD_FLAG);
	struct list words = flag_words_take_handed("-Xnvlink", &own);
	struct link_words sorted = {0};

	list_extend(&words, &own);
	tool_words_opened(&words, &sorted.files);

	struct link_options options = link_options_read(&words);
	for (size_t i = 0; i < options.count; i++) {
		const char *word = options.items[i].words.items[0], *value = options.items[i].value;
		enum link_role role = options.items[i].role;
		struct list values = list_split(value, by_nvlink ? "," : "");

		if (role == LINK_FOLDER || role == LINK_LIBRARY)
			list_extend(role == LINK_FOLDER ? &sorted.folders : &sorted.libraries,
			            &values);
		else if (starts_with(word, "-fuse-ld=") && !strchr(value, '/'))
			sorted.linker = concat("ld.", value, NULL);
		else if (starts_with_any(word, "-fuse-ld= --ld-path="))
			sorted.linker = value;
		else if (starts_with_any(word, "-T -Wl,-T") ||
		         (role == LINK_INPUT && stat_cached(value)->exists))
			list_add(&sorted.files, path_clean(value));
		else if (role != LINK_NAME)
			add_named_file(job, value, &sorted.files);
	}
	return sorted;
}

/* The first line that the host compiler prints for a question, with the link's own flags. */
static const char *ask_link_driver(const struct job *job, const struct command *command,
                                   const char *question, const char *label)
{
	struct list argv = command_words(command, WORDS_OF_COMPILER);

	list_add(&argv, question);

	const char *at = strstr(question_ask(&argv, job_environment(job)), label);
	return at ? copy_span(at + strlen(label), strcspn(at + strlen(label), "\n")) : "";
}

static void add_default_folders(const struct job *job, const struct command *command,
                                struct list *folders)
{
	if (!job->rule->binary) {
		for (size_t i = 0; i < job->toolkit->library_folders.count; i++)
			list_add(folders,
			         path_join(job->toolkit->library_folders.items[i], "stubs"));
		list_extend(folders, &job->toolkit->library_folders);
		return;
	}

	struct list defaults = list_split(
		ask_link_driver(job, command, "-print-search-dirs", "libraries: ="), ":");
	struct list last = list_split(LINKER_FOLDERS, " ");
	list_extend(&defaults, &last);
	for (size_t i = 0; i < defaults.count; i++)
		list_add_new(folders, path_real(defaults.items[i]));
}

/*
 * Notes each path that is tried for -lNAME, up to the first that is taken. The host's linker tries
 * both forms in each folder in turn, and nvlink tries every folder for one form before the other.
 */
static void search_library(const struct list *folders, const char *name, bool by_nvlink,
                           struct list *files)
{
	bool exact = *name == ':';

	for (size_t i = 0; by_nvlink && !exact && i < folders->count; i++)
		list_add(files, path_clean(path_join(folders->items[i],
		                                     concat("lib", name, ".so", NULL))));
	for (size_t i = 0; i < 2 * folders->count; i++) {
		const char *base =
			exact ? name + 1
			      : concat("lib", name, i % 2 || by_nvlink ? ".a" : ".so", NULL);

		list_add(files, path_clean(path_join(folders->items[i / 2], base)));
		if (stat_cached(files->items[files->count - 1])->exists)
			return;
	}
}

/* The compiler and linker scripts add libraries of their own, and -Bstatic passes over a .so. */
static void search_reported(const struct list *folders, const char *path, struct list *files)
{
	const char *name = path_base(path);
	bool library = starts_with(name, "lib") && one_of(path_extension(name), ".a .so");

	for (size_t i = 0; i < folders->count; i++) {
		const char *same = path_clean(path_join(folders->items[i], name));
		const char *stem = path_clean(path_join(folders->items[i], path_stem(name)));
		bool found = stat_cached(same)->identity == stat_cached(path)->identity;

		if (library && !stat_cached(concat(stem, ".so", NULL))->exists)
			list_add(files, concat(stem, ".so", NULL));
		if (found)
			return;
		if (library && !stat_cached(concat(stem, ".a", NULL))->exists)
			list_add(files, concat(stem, ".a", NULL));
		if (!stat_cached(same)->exists)
			list_add(files, same);
	}
}

static bool lies_in_any(const struct list *folders, const char *path)
{
	for (size_t i = 0; i < folders->count; i++)
		if (stat_cached(folders->items[i])->identity ==
		    stat_cached(path_folder(path))->identity)
			return true;
	return false;
}

/* A script or a file that one names is tried as it stands, and then in the folders of -L. */
static void search_by_name(const struct list *folders, const char *name, struct list *files)
{
	list_add(files, path_clean(name));
	for (size_t i = 0; *name != '/' && i < folders->count; i++) {
		if (stat_cached(files->items[files->count - 1])->exists)
			return;
		list_add(files, path_clean(path_join(folders->items[i], name)));
	}
}

/* GNU ld reports a script by the name that it was given, and not by where it was found. */
static void search_script(const struct list *folders, const char *path, char *text,
                          struct list *files)
{
	struct list words = list_split(
		replaced(replaced(without_comments(text), "(", " ( "), ")", " ) "), BLANKS ",;\"");
	int depth = 0;

	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i], *before = words.items[i - 1];

		if (equal(word, "(") && (depth || one_of(before, "INPUT GROUP"))) {
			depth++;
		} else if (equal(word, ")") && depth) {
			depth--;
		} else if (equal(before, "INCLUDE")) {
			search_by_name(folders, word, files);
		} else if (depth && !strchr("-/", *word) && !equal(word, "AS_NEEDED")) {
			/* mold tries the name as it stands first, and the others beside the script.
			 */
			list_add(files, path_clean(word));
			list_add(files, path_clean(path_join(path_folder(path), word)));
			if (!stat_cached(files->items[files->count - 1])->exists)
				search_by_name(folders, word, files);
		}
	}
}

/* Thin archives and scripts stay the same when a file that they name changes. Both can nest. */
static void add_files_named_in(const struct list *folders, struct list *files)
{
	struct map opened = {0};

	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->items[i];
		struct mapping file;

		if (!stat_cached(path)->size || stat_cached(path)->folder ||
		    !map_mark(&opened, path_real(path)) || !mapping_open(path, &file))
			continue;

		struct list members = thin_archive_paths((struct span){file.data, file.size});
		for (size_t j = 0; j < members.count; j++)
			list_add(files, path_clean(path_join(path_folder(path), members.items[j])));
		if (file.size < LONGEST_LINKER_SCRIPT && !memchr(file.data, '\0', file.size))
			search_script(folders, path, copy_span((const char *)file.data, file.size),
			              files);
		mapping_close(&file);
	}
	map_free(&opened);
}

void link_search(const struct job *job, const struct command *command, struct list *files)
{
	bool by_nvlink = !job->rule->binary;
	struct link_words words = link_words_of(job, command);
	struct list driver = driver_files(job, command);
	size_t reported = files->count;

	add_default_folders(job, command, &words.folders);
	for (size_t i = job->parts.count; i < reported; i++)
		if (!list_has(&words.files, files->items[i]) &&
		    lies_in_any(&words.folders, files->items[i]))
			search_reported(&words.folders, files->items[i], files);
	if (by_nvlink)
		list_add(&words.libraries, "cudadevrt");
	for (size_t i = 0; i < words.libraries.count; i++)
		search_library(&words.folders, words.libraries.items[i], by_nvlink, files);
	for (size_t i = 0; i < words.files.count; i++)
		search_by_name(&words.folders, words.files.items[i], files);
	list_extend(files, &driver);
	add_files_named_in(&words.folders, files);
	if (!words.linker || by_nvlink)
		return;

	const char *question = concat("-print-prog-name=", words.linker, NULL);
	const char *linker = find_program(ask_link_driver(job, command, question, ""),
	                                  request_value(job->config->request, "PATH"));
	if (linker)
		add_program(job, linker, files);
}
