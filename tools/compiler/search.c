#include "compiler/search.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stamp.h"
#include "base/words.h"
#include "compiler/flag_words.h"
#include "config/tool_words.h"
#include "cuda/toolkit.h"

enum { LONGEST_RAW_TAG = 16, LONGEST_COMMENT_IN_DIRECTIVE = 4096 };

HOT_LOOP static void join_continued_lines(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from == '\\' && (from[1] == '\n' || (from[1] == '\r' && from[2] == '\n')))
			from += from[1] == '\r' ? 2 : 1;
		else if (*from != '\r')
			*to++ = *from;
	}
	*to = '\0';
}

/* Whether the text so far ends with a raw string's prefix, and not with a name like ERROR. */
static bool ends_with_raw_prefix(const char *text, const char *end)
{
	const char *start = end;

	if (end == text || end[-1] != 'R')
		return false;
	while (start > text && end - start < 4 &&
	       (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	return end - start == 1 || (end - start == 2 && strchr("uUL", *start)) ||
	       (end - start == 3 && starts_with(start, "u8"));
}

/* The end of the string or character that opens at `at`. As in gcc, its line ends an open one. */
HOT_LOOP static const char *literal_end(const char *at, bool raw)
{
	size_t tag = raw ? strcspn(at + 1, "( \n\"") : 0;
	const char *end = at + 1;

	if (raw && tag <= LONGEST_RAW_TAG && at[1 + tag] == '(') {
		while (*end &&
		       !(*end == ')' && !strncmp(end + 1, at + 1, tag) && end[1 + tag] == '"'))
			end++;
		return *end ? end + tag + 2 : end;
	}
	for (; *end && *end != '\n' && *end != *at; end++)
		end += *end == '\\' && end[1];
	return *end == *at ? end + 1 : end;
}

HOT_LOOP char *without_comments(char *text)
{
	char *to = text;

	join_continued_lines(text);
	for (const char *from = text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0); *from;) {
		char last = to > text ? to[-1] : '\n';

		if (from[0] == '/' && from[1] == '/') {
			from += strcspn(from, "\n");
		} else if (from[0] == '/' && from[1] == '*') {
			const char *end = strstr(from + 2, "*/");

			from = end ? end + 2 : from + strlen(from);
			*to++ = ' ';
		} else if (*from == '"' || (*from == '\'' && (last < '0' || last > '9'))) {
			for (const char *end = literal_end(
				     from, *from == '"' && ends_with_raw_prefix(text, to));
			     from < end;)
				*to++ = *from++;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
	return text;
}

const char *code_of(const char *path)
{
	static struct map codes;
	char *code = map_get(&codes, path);

	if (!code) {
		stat_cached(path);
		code = file_text(path);
		code = code ? without_comments(code) : "";
		map_put(&codes, path, code);
	}
	return code;
}

static bool follows_hash(const char *code, const char *at)
{
	while (at > code && (at[-1] == ' ' || at[-1] == '\t'))
		at--;
	return at > code && at[-1] == '#';
}

bool mentions_assembler_input(const char *text)
{
	for (const char *at = text; (at = strcasestr(at, ".inc")); at++) {
		const char *end = at + (strncasecmp(at, ".include", 8) ? 4 : 8);
		/* "a.inc" is a file's name, and "\n.inc" is not. */
		bool in_name = at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '_') &&
		               !(at - text > 1 && at[-2] == '\\');

		if (!in_name && *end && strchr(end - at == 4 ? "\"" : "\" \t\\", *end))
			return true;
	}
	return strcasestr(text, "incbin");
}

/* Where a line ends that may go on behind a backslash or, if asked, inside a comment. */
HOT_LOOP static const char *line_end(const char *at, bool over_comments)
{
	for (; *at && *at != '\n'; at++) {
		const char *close =
			over_comments && at[0] == '/' && at[1] == '*'
				? memmem(at + 2, strnlen(at + 2, LONGEST_COMMENT_IN_DIRECTIVE),
		                         "*/", 2)
				: NULL;

		if (close)
			at = close + 1;
		else if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
			at += at[1] == '\r' ? 2 : 1;
	}
	return at;
}

/* What follows the # that starts this line, perhaps after a comment; or NULL. */
static const char *directive_in(const char *line, const char *end)
{
	const char *hash = memchr(line, '#', (size_t)(end - line)), *before = hash;

	while (hash && before > line && strchr(" \t\xef\xbb\xbf", before[-1]))
		before--;
	if (!hash || (before > line && before[-1] != '/'))
		return NULL;
	return hash + 1 + strspn(hash + 1, " \t");
}

HOT_LOOP static void read_directives(struct includes *includes, const char *text)
{
	unsigned long number = 1;

	for (const char *line = text, *end; *line; line = end + (*end == '\n'), number++) {
		const char *start = directive_in(line, end = line_end(line, false));

		if (start && starts_with_any(start, "if elif define embed pragma") &&
		    !starts_with_any(start, "ifdef ifndef elifdef elifndef")) {
			char *code = without_comments(
				copy_span(start, (size_t)(line_end(start, true) - start)));

			code[strcspn(code, "\n")] = '\0';
			includes->directives = grow(includes->directives, includes->directive_count,
			                            sizeof(*includes->directives));
			if (*code != 'p' || strstr(code, "push_macro") || strstr(code, "pop_macro"))
				includes->directives[includes->directive_count++] =
					(struct directive){number, code};
		}
		for (; (line = memchr(line, '\n', (size_t)(end - line))); line++)
			number++;
	}
}

static void read_includes(struct includes *includes, const char *code)
{
	for (const char *at = code; (at = strstr(at, "include"));) {
		bool directive = follows_hash(code, at);
		struct include include = {.next = starts_with(at, "include_next")};

		at += strlen(include.next ? "include_next" : "include");
		at += strspn(at, " \t");
		include.quoted = *at == '"';
		if (!directive)
			continue;
		/* A name stops where the next could start, so a long line is read once. */
		if (*at == '"' || *at == '<')
			include.name = copy_span(at + 1,
			                         strcspn(at + 1, include.quoted ? "\"\n" : "<>\n"));
		includes->items = grow(includes->items, includes->count, sizeof(include));
		includes->items[includes->count++] = include;
		if (includes->count == 1 && !memmem(code, (size_t)(at - code), "if", strlen("if")))
			includes->leading = 1;
	}
	/* Behind a condition, any of them may be the first. */
	includes->leading = includes->leading ? 1 : includes->count;
}

const struct includes *includes_of(const char *path, bool roughly)
{
	static struct map known;
	struct includes *includes = map_get(&known, path);

	if (includes)
		return includes;
	stat_cached(path);

	char *raw = file_text(path);
	const char *code = raw && roughly ? raw : code_of(path);
	includes = allocate(sizeof(*includes));
	map_put(&known, path, includes);
	read_includes(includes, code);
	read_directives(includes, raw ? raw : "");
	includes->may_read_in_assembly = mentions_assembler_input(code);
	free(raw);
	return includes;
}

/* These move the host compiler's own folders, so it has to be asked where they are. */
#define MOVING_FLAGS                                                                               \
	"--sysroot -isysroot -nostdinc -stdlib --gcc- -B -iprefix -iwith --target -target"

struct sorting {
	struct list classes[CPP_KIND_COUNT]; /* -imacros counts as -include */
	struct list moving, embed_folders;
	struct list words; /* as they were given */
};

/* Sorts the word at `at`, and returns how many more it took as the value. */
static size_t sort_word(struct sorting *sorting, const struct list *words, size_t at)
{
	const char *word = words->items[at],
		   *next = at + 1 < words->count ? words->items[at + 1] : "";
	struct cpp_option option = cpp_option_at(words, at);

	if (option.kind != CPP_OTHER && option.kind != CPP_SYSROOT) {
		/* nvcc takes -I=FOLDER too. */
		list_add(&sorting->classes[option.kind == CPP_MACROS ? CPP_INCLUDE : option.kind],
		         path_clean(option.value + (option.words == 1 && *option.value == '=')));
		return option.words - 1;
	}
	if (starts_with_any(word, "--embed-dir= --embed-directory="))
		list_add(&sorting->embed_folders, strchr(word, '=') + 1);
	if (!starts_with_any(word, MOVING_FLAGS))
		return 0;

	bool valued = *next && *next != '-' && !strchr(word, '=');
	list_add_all(&sorting->moving, word, valued ? next : NULL, NULL);
	return valued;
}

static void sort_words(struct sorting *sorting, const struct list *words)
{
	struct list bare = tool_words_unwrapped(words, "-Wp,", "-Xpreprocessor").words;

	list_extend(&sorting->words, &bare);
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
		list_add(&sorting.classes[CPP_FOLDER], ".");
	else if (!job->rule->by_host)
		list_add(&sorting.classes[CPP_INCLUDE], "cuda_runtime.h");
	sort_words(&sorting, &own);
	return sorting;
}

static struct list host_folders(const struct job *job, const struct list *moving, bool plain_c)
{
	static struct map answers;
	struct list argv = {0}, *folders;

	if (!moving->count)
		return job->toolkit->host_include_folders;
	list_add_all(&argv, job->toolkit->host, "-E", "-v", "-x", plain_c ? "c" : "c++",
	             "/dev/null", NULL);
	list_extend(&argv, moving);
	if (!(folders = map_get(&answers, words_join(&argv)))) {
		folders = allocate(sizeof(*folders));
		*folders = host_search_listed(question_ask(&argv, &job->config->environment));
		map_put(&answers, words_join(&argv), folders);
	}
	return *folders;
}

static void add_variable_folders(const struct request *request, struct list *folders,
                                 const char *name)
{
	const char *value = request_value(request, name);
	struct list named = request_list(request, name, ":");

	/* An empty part, as in CPATH=:/opt, means the current folder. */
	if (value && strstr(concat(":", value, ":", NULL), "::"))
		list_add(folders, ".");
	for (size_t i = 0; i < named.count; i++)
		list_add(folders, path_clean(named.items[i]));
}

/* gcc puts the folders of -Wa,-I after those of -I, and clang before them, so they come twice. */
static struct list assembler_folders(const struct sorting *sorting)
{
	struct unwrapped all = tool_words_unwrapped(&sorting->words, "-Wa,", "-Xassembler");
	struct list folders = {0}, own = {0};

	for (size_t i = 0; i < all.words.count; i++)
		if (all.wrapped[i] && cpp_option_at(&all.words, i).kind == CPP_FOLDER)
			list_add(&own, path_clean(cpp_option_at(&all.words, i).value));
	list_add(&folders, ".");
	list_extend(&folders, &own);
	list_extend(&folders, &sorting->classes[CPP_FOLDER]);
	list_extend(&folders, &own);
	return folders;
}

struct search search_of(const struct job *job)
{
	struct sorting sorting = sort_command(job);
	const struct list *toolkit = &job->toolkit->include_folders;
	bool plain_c = job->unit && job->unit->language == LANGUAGE_C;
	struct list *early = &sorting.classes[CPP_FOLDER],
		    *late = &sorting.classes[CPP_SYSTEM_FOLDER];
	struct list host = host_folders(job, &sorting.moving, plain_c);
	struct search search = {.folders = sorting.classes[CPP_QUOTE_FOLDER],
	                        .quoted_only = sorting.classes[CPP_QUOTE_FOLDER].count,
	                        .included = sorting.classes[CPP_INCLUDE],
	                        .embed_folders = sorting.embed_folders,
	                        .assembler_folders = assembler_folders(&sorting),
	                        .words = list_join(&sorting.words, " "),
	                        .has_stub = !job->rule->by_host && rule_has_host_code(job->rule)};

	/* nvcc adds its main folder with -I, and the rest with -isystem. */
	for (size_t i = 0; !job->rule->by_host && i < toolkit->count; i++)
		list_add(i ? late : early, toolkit->items[i]);
	add_variable_folders(job->config->request, early, "CPATH");
	add_variable_folders(job->config->request, late,
	                     plain_c ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH");
	list_extend(late, &host);
	list_extend(late, &sorting.classes[CPP_LAST_FOLDER]);
	/* A folder that is named both ways keeps its place among the system's. */
	for (size_t i = 0; i < early->count; i++)
		if (!list_has(late, early->items[i]))
			list_add(&search.folders, early->items[i]);
	list_extend(&search.folders, late);

	const struct binary *binary = job->unit ? job->unit->binary : job->binary;
	list_extend(&search.system, toolkit);
	for (size_t i = 0; binary && i < binary->lib_count; i++)
		if (binary->libs[i].include)
			list_add_new(&search.system, binary->libs[i].include);
	list_extend(&search.system, &host);
	return search;
}

struct list search_candidates(const struct search *search, const char *from,
                              const struct include *include)
{
	const struct list *folders = include->embed ? &search->embed_folders : &search->folders;
	struct list paths = {0};

	if (include->quoted)
		list_add(&paths, path_clean(path_join(path_folder(from), include->name)));
	for (size_t i = include->quoted || include->embed ? 0 : search->quoted_only;
	     i < folders->count; i++)
		list_add(&paths, path_clean(path_join(folders->items[i], include->name)));
	return paths;
}

void search_add_precompiled(const char *header, struct list *paths)
{
	const char *path = concat(header, ".gch", NULL);

	if (stat_cached(path)->folder)
		add_folder_with_files(path, paths);
	else
		list_add(paths, path);
}

/* gcc tries NAME.gch before NAME in each folder, and takes it even where there is no NAME. */
static void precompiled_for(const struct search *search, const char *from,
                            const struct include *include, struct list *paths)
{
	struct list headers =
		include->name ? search_candidates(search, from, include) : (struct list){0};

	for (size_t i = 0; i < headers.count; i++) {
		search_add_precompiled(headers.items[i], paths);
		if (stat_cached(headers.items[i])->exists)
			break;
	}
}

struct list search_precompiled(const struct job *job, const struct search *search)
{
	const struct includes *includes = includes_of(job->unit->path, false);
	struct list paths = {0};

	for (size_t i = 0; i < search->included.count; i++) {
		const char *name = search->included.items[i];

		/* nvcc's passes only preprocess, and gcc takes no precompiled header for that. */
		if (job->rule->by_host)
			precompiled_for(search, ".", &(struct include){name, .quoted = true},
			                &paths);
		if (job->toolkit->host_family == HOST_CLANG && !equal(name, "cuda_runtime.h"))
			list_add_all(&paths, concat(name, ".pch", NULL), concat(name, ".gch", NULL),
			             NULL);
	}
	for (size_t i = 0; job->rule->by_host && i < includes->leading; i++)
		precompiled_for(search, job->unit->path, &includes->items[i], &paths);
	return paths;
}

bool search_is_system(const struct search *search, const char *path)
{
	for (size_t i = 0; *path == '/' && i < search->system.count; i++)
		if (path_below(path, search->system.items[i]))
			return true;
	return false;
}

char *search_header_key(const char *path)
{
	return concat(hash_name(stat_cached(path_folder(path))->identity), path_base(path), NULL);
}

struct include_walk {
	struct search search;
	struct search followed; /* its system folders are those whose headers are followed too */
	struct include_scan scan;
	struct map seen;
};

static void walk_enter(struct include_walk *walk, const char *path)
{
	if (map_mark(&walk->seen, search_header_key(path)))
		list_add(&walk->scan.files, path);
}

static void walk_include(struct include_walk *walk, const char *from, const struct include *include)
{
	struct list paths = search_candidates(&walk->search, from, include);

	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];

		if (!stat_cached(path)->exists || stat_cached(path)->folder ||
		    (include->next && equal(path, from)))
			continue;
		if (!search_is_system(&walk->search, path) ||
		    search_is_system(&walk->followed, path))
			walk_enter(walk, path);
		return;
	}
	for (size_t i = 0; i < paths.count; i++)
		if (!search_is_system(&walk->search, paths.items[i]) &&
		    !stat_cached(paths.items[i])->exists && map_mark(&walk->seen, paths.items[i]))
			list_add(&walk->scan.wanted, paths.items[i]);
	list_add(&walk->scan.unfound, include->name);
}

struct include_scan scan_includes(const struct job *job, enum scan_depth depth)
{
	struct include_walk walk = {.search = search_of(job)};

	if (depth == SCAN_SYSTEM)
		walk.followed.system = walk.search.system;
	walk_enter(&walk, job->unit->path);
	for (size_t i = 0; i < walk.search.included.count; i++)
		if (!equal(walk.search.included.items[i], "cuda_runtime.h") ||
		    depth != SCAN_PROJECT)
			walk_include(
				&walk, ".",
				&(struct include){walk.search.included.items[i], .quoted = true});
	for (size_t i = 0; i < walk.scan.files.count; i++) {
		const char *path = walk.scan.files.items[i];
		bool system = search_is_system(&walk.search, path);
		const struct includes *includes = includes_of(path, system);

		for (size_t j = 0; j < includes->count; j++) {
			if (!includes->items[j].name)
				walk.scan.computed |= !system;
			else
				walk_include(&walk, path, &includes->items[j]);
		}
	}
	map_free(&walk.seen);
	return walk.scan;
}
