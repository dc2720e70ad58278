#include "compiler/search.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "compiler/flag_words.h"
#include "config/tool_words.h"
#include "cuda/toolkit_query.h"

/* These move the host compiler's own folders, so it has to be asked where they are. */
#define MOVING_FLAGS                                                                               \
	"--sysroot -isysroot -nostdinc -stdlib --gcc- -B -iprefix -iwith --target -target"

enum folder_class { FOR_QUOTES, FOR_ALL, FOR_SYSTEM, FOR_LAST, FORCED, CLASS_COUNT };

/* The longer of two flags that start alike comes first. */
static const struct search_flag {
	const char *name;
	enum folder_class class;
} search_flags[] = {
	{"-iquote", FOR_QUOTES},
	{"--include-directory-after", FOR_LAST},
	{"--include-directory", FOR_ALL},
	{"--include-path", FOR_ALL},
	{"-I", FOR_ALL},
	{"-isystem", FOR_SYSTEM},
	{"--system-include", FOR_SYSTEM},
	{"-idirafter", FOR_LAST},
	{"--pre-include", FORCED},
	{"--include", FORCED},
	{"-include", FORCED},
	{"--imacros", FORCED},
	{"-imacros", FORCED},
};

struct sorting {
	struct list classes[CLASS_COUNT];
	struct list moving;
};

/* Sorts the word at `at`, and returns how many more it took as the value. */
static size_t sort_word(struct sorting *sorting, const struct list *words, size_t at)
{
	const char *word = words->items[at],
		   *next = at + 1 < words->count ? words->items[at + 1] : "";

	for (size_t i = 0; i < COUNT_OF(search_flags); i++) {
		const char *value = after_prefix(word, search_flags[i].name);

		if (!value)
			continue;
		list_add(&sorting->classes[search_flags[i].class],
		         path_clean(*value ? value + (*value == '=') : next));
		return !*value;
	}
	if (!starts_with_any(word, MOVING_FLAGS))
		return 0;

	bool valued = *next && *next != '-' && !strchr(word, '=');
	list_add_all(&sorting->moving, word, valued ? next : NULL, NULL);
	return valued;
}

static void sort_words(struct sorting *sorting, const struct list *words)
{
	struct list bare = tool_words_unwrapped(words, "-Wp,", "-Xpreprocessor").words;

	for (size_t i = 0; i < bare.count; i++)
		i += sort_word(sorting, &bare, i);
}

/* nvcc puts the words behind -Xcompiler before its own. */
static struct sorting sort_command(const struct job *job)
{
	struct command command = job->rule->command(job);
	struct list own = command_words(&command, WORD_FLAG | WORD_TRIED);
	struct list host = flag_words_take_handed("-Xcompiler", &own);
	struct sorting sorting = {0};

	sort_words(&sorting, &host);
	/* The device link compiles a stub with -I. among its flags. */
	if (!job->rule->compiles)
		list_add(&sorting.classes[FOR_ALL], ".");
	else if (!job->rule->by_host)
		list_add(&sorting.classes[FORCED], "cuda_runtime.h");
	sort_words(&sorting, &own);
	return sorting;
}

static struct list host_folders(const struct job *job, const struct list *moving, bool plain_c)
{
	static struct map answers;
	struct list argv = {0}, *folders;
	struct outcome outcome;

	if (!moving->count)
		return job->toolkit->host_include_folders;
	list_add_all(&argv, job->toolkit->host, "-E", "-v", "-x", plain_c ? "c" : "c++",
	             "/dev/null", NULL);
	list_extend(&argv, moving);
	if (!(folders = map_get(&answers, words_join(&argv)))) {
		folders = allocate(sizeof(*folders));
		process_run(&argv, &job->config->environment, &outcome);
		*folders = host_search_listed(outcome.output.data);
		map_put(&answers, words_join(&argv), folders);
	}
	return *folders;
}

static void add_variable_folders(struct list *folders, const char *name)
{
	const char *value = request_value(name);
	struct list named = request_list(name, ":");

	/* An empty part, as in CPATH=:/opt, means the current folder. */
	if (value && strstr(concat(":", value, ":", NULL), "::"))
		list_add(folders, ".");
	for (size_t i = 0; i < named.count; i++)
		list_add(folders, path_clean(named.items[i]));
}

struct search search_of(const struct job *job)
{
	struct sorting sorting = sort_command(job);
	const struct list *toolkit = &job->toolkit->include_folders;
	bool plain_c = job->unit && job->unit->language == LANGUAGE_C;
	struct list *early = &sorting.classes[FOR_ALL], *late = &sorting.classes[FOR_SYSTEM];
	struct list host = host_folders(job, &sorting.moving, plain_c);
	struct search search = {.folders = sorting.classes[FOR_QUOTES],
	                        .quoted_only = sorting.classes[FOR_QUOTES].count,
	                        .included = sorting.classes[FORCED],
	                        .has_stub = !job->rule->by_host && !job->rule->image};

	/* nvcc adds its main folder with -I, and the rest with -isystem. */
	for (size_t i = 0; !job->rule->by_host && i < toolkit->count; i++)
		list_add(i ? late : early, toolkit->items[i]);
	add_variable_folders(early, "CPATH");
	add_variable_folders(late, plain_c ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH");
	list_extend(late, &host);
	list_extend(late, &sorting.classes[FOR_LAST]);
	/* A folder that is named both ways keeps its place among the system's. */
	for (size_t i = 0; i < early->count; i++)
		if (!list_has(late, early->items[i]))
			list_add(&search.folders, early->items[i]);
	list_extend(&search.folders, late);

	list_extend(&search.system, toolkit);
	for (size_t i = 0; job->binary && i < job->binary->lib_count; i++)
		if (job->binary->libs[i].include)
			list_add_new(&search.system, job->binary->libs[i].include);
	list_extend(&search.system, &host);
	return search;
}

struct list search_candidates(const struct search *search, const char *from,
                              const struct include *include)
{
	struct list paths = {0};

	if (include->quoted)
		list_add(&paths, path_clean(path_join(path_folder(from), include->name)));
	for (size_t i = include->quoted ? 0 : search->quoted_only; i < search->folders.count; i++)
		list_add(&paths, path_clean(path_join(search->folders.items[i], include->name)));
	return paths;
}

bool search_is_system(const struct search *search, const char *path)
{
	for (size_t i = 0; *path == '/' && i < search->system.count; i++)
		if (path_below(path, search->system.items[i]))
			return true;
	return false;
}

char *search_place_key(const char *path)
{
	return concat(hash_name(sight(path_folder(path))->identity), path_base(path), NULL);
}
