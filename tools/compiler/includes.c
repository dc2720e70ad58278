#include "compiler/includes.h"

#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stamp.h"

struct include {
	const char *name; /* NULL if a macro gives it */
	bool quoted, probe, next;
};

struct includes {
	struct include *items;
	size_t count;
};

struct include_walk {
	const struct search *search;
	struct reach reach;
	struct map seen;
};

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

/* The end of the string or character that opens at `at`. A lone quote, as in 1'000, is itself. */
HOT_LOOP static const char *literal_end(const char *at, bool raw)
{
	size_t tag = raw ? strcspn(at + 1, "( \n\"") : 0;
	const char *end = at + 1;

	if (raw && at[1 + tag] == '(') {
		while (*end &&
		       !(*end == ')' && !strncmp(end + 1, at + 1, tag) && end[1 + tag] == '"'))
			end++;
		return *end ? end + tag + 2 : end;
	}
	for (; *end && *end != '\n' && *end != *at; end++)
		end += *end == '\\' && end[1];
	return *end == *at ? end + 1 : at + 1;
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
			for (const char *end = literal_end(from, *from == '"' && last == 'R');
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
		sight(path);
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

static const struct includes *includes_of(const char *path)
{
	static struct map known;
	struct includes *includes = map_get(&known, path);
	const char *code = code_of(path);

	if (includes)
		return includes;
	includes = allocate(sizeof(*includes));
	map_put(&known, path, includes);
	for (const char *at = code; (at = strstr(at, "include"));) {
		struct include include = {.probe = at - code >= 6 && starts_with(at - 6, "__has_")};
		bool directive = follows_hash(code, at);

		at += strlen("include");
		include.next = starts_with(at, "_next");
		at += include.next ? strlen("_next") : 0;
		at += strspn(at, include.probe ? " \t(" : " \t");
		include.quoted = *at == '"';
		if (*at == '"' || *at == '<')
			include.name = copy_span(at + 1, strcspn(at + 1, "\">\n"));
		if (!directive && !(include.probe && include.name))
			continue;
		includes->items = grow(includes->items, includes->count, sizeof(include));
		includes->items[includes->count++] = include;
	}
	return includes;
}

static void walk_note(struct include_walk *walk, struct list *list, const char *kind,
                      const struct list *paths, size_t count)
{
	for (size_t i = 0; i < count && i < paths->count; i++)
		if (!sight(paths->items[i])->exists &&
		    map_mark(&walk->seen, concat(kind, paths->items[i], NULL)))
			list_add(list, paths->items[i]);
}

static void walk_enter(struct include_walk *walk, const char *path)
{
	/* Keyed by the file itself, or "../a/b.h" in a header of a/ would never end. */
	if (map_mark(&walk->seen, path_fold(path)))
		list_add(&walk->reach.files, path);
}

static void walk_include(struct include_walk *walk, const char *from, const struct include *include)
{
	const struct search *search = walk->search;
	size_t beside = include->quoted, own = beside + search->user.count;
	struct list tried = {0};

	for (size_t i = 0; i < own + search->system.count; i++) {
		const char *folder = i < beside ? path_folder(from)
		                     : i < own  ? search->user.items[i - beside]
		                                : search->system.items[i - own];
		const char *path = path_clean(path_join(folder, include->name));

		list_add(&tried, path);
		if (!sight(path)->exists || sight(path)->folder ||
		    (include->next && equal(path, from)))
			continue;
		walk_note(walk, &walk->reach.passed, "passed ", &tried, own);
		if (include->probe)
			list_add_new(&walk->reach.probed, path);
		else if (i < own + search->followed)
			walk_enter(walk, path);
		return;
	}
	if (include->probe) {
		walk_note(walk, &walk->reach.passed, "passed ", &tried, tried.count);
		return;
	}
	walk_note(walk, &walk->reach.wanted, "wanted ", &tried, own);
	list_add(&walk->reach.unfound, include->name);
}

struct reach includes_follow(const struct search *search, const struct list *roots)
{
	struct include_walk walk = {.search = search};

	for (size_t i = 0; i < roots->count; i++)
		walk_enter(&walk, roots->items[i]);
	for (size_t i = 0; i < walk.reach.files.count; i++) {
		const char *path = walk.reach.files.items[i];
		const struct includes *includes = includes_of(path);

		for (size_t j = 0; j < includes->count; j++) {
			if (includes->items[j].name)
				walk_include(&walk, path, &includes->items[j]);
			else
				walk.reach.computed = true;
		}
	}
	map_free(&walk.seen);
	return walk.reach;
}
