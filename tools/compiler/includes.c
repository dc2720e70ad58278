#include "compiler/includes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/stamp.h"

enum { LONGEST_RAW_TAG = 16 };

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

const struct includes *includes_of(const char *path, bool roughly)
{
	static struct map known;
	struct includes *includes = map_get(&known, path);

	if (includes)
		return includes;

	char *raw = roughly ? file_text(path) : NULL;
	const char *code = raw ? raw : code_of(path);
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
		bool named = *at == '"' || *at == '<';
		if (!directive && !(include.probe && named))
			continue;
		/* A name stops where the next could start, so a long line is read once. */
		if (named)
			include.name = copy_span(at + 1,
			                         strcspn(at + 1, include.quoted ? "\"\n" : "<>\n"));
		includes->items = grow(includes->items, includes->count, sizeof(include));
		includes->items[includes->count++] = include;
	}
	free(raw);
	return includes;
}
