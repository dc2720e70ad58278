#include "ship/make_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "config/request.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* A computed name has a variable inside, as in $(FLAGS_$(ARCH)). */
struct make_scan {
	struct list names;
	struct list words;         /* anything that might fill a computed name */
	struct list before, after; /* side by side, for each computed name */
};

/* Make's list does not mark a space in a name, so words are added until they name a file. */
struct list makefiles_read(const struct request *request)
{
	const char *all = getenv("KMK_MAKEFILES");
	struct list words = all ? list_split(all, BLANKS) : request->make.makefiles;
	struct list parts = {0}, files = {0};

	for (size_t i = 0; i < words.count; i++) {
		list_add(&parts, words.items[i]);

		const char *path = list_join(&parts, " ");
		if (file_exists(path) && !is_folder(path)) {
			list_add_new(&files, path);
			parts.count = 0;
		}
	}
	return files;
}

static bool make_text_precedes(const char *line, const char *at, const char *keywords)
{
	const char *end = at, *start;

	while (end > line && isblank((unsigned char)end[-1]))
		end--;
	for (start = end; start > line && isalpha((unsigned char)start[-1]);)
		start--;
	return one_of(copy_span(start, (size_t)(end - start)), keywords);
}

/* A word in capitals counts wherever it stands, since a recipe or a $(shell) may read it. */
static bool make_text_may_be_read(const char *line, const char *at, const char *word)
{
	const char *next = at + strlen(word) + strspn(at + strlen(word), " \t");

	return !equal(word, lowered(word)) || (at > line && strchr("$({", at[-1])) ||
	       starts_with(next, "?=") || starts_with(next, "+=") ||
	       make_text_precedes(line, at, "ifdef ifndef origin value flavor call printenv");
}

/* The end of the reference that starts with the dollar at `at`. */
static const char *make_text_reference_end(const char *at)
{
	int depth = 0;

	for (at++; *at; at++) {
		depth += strchr("({", *at) ? 1 : strchr(")}", *at) ? -1 : 0;
		if (depth <= 0)
			return at + 1;
	}
	return at;
}

static void make_text_scan_computed(struct make_scan *scan, const char *line)
{
	for (const char *at = line; (at = strchr(at, '$')); at++) {
		if (at[1] != '(' && at[1] != '{')
			continue;

		size_t before = strspn(at + 2, NAME_LETTERS);
		if (at[2 + before] != '$')
			continue;

		const char *after = make_text_reference_end(at + 2 + before);
		list_add(&scan->before, copy_span(at + 2, before));
		list_add(&scan->after, copy_span(after, strspn(after, NAME_LETTERS)));
	}
}

static void make_text_scan_line(struct make_scan *scan, const char *line)
{
	if (line[strspn(line, " \t")] == '#')
		return;
	for (const char *at = line; *(at += strcspn(at, NAME_LETTERS));) {
		const char *word = copy_span(at, strspn(at, NAME_LETTERS));

		list_add(&scan->words, word);
		if (make_text_may_be_read(line, at, word))
			list_add(&scan->names, word);
		/* $Xy is $(X)y. */
		if (at > line && at[-1] == '$')
			list_add(&scan->names, copy_span(at, 1));
		at += strlen(word);
	}
	make_text_scan_computed(scan, line);
}

static void make_text_add_words(struct list *words, const char *value)
{
	for (const char *at = value; at && *(at += strcspn(at, NAME_LETTERS));) {
		list_add(words, copy_span(at, strspn(at, NAME_LETTERS)));
		at += strspn(at, NAME_LETTERS);
	}
}

/* The inner variable holds a word of the makefiles or of a value; or the name is in use now. */
static void make_text_fill_computed(struct make_scan *scan)
{
	struct map seen = {0};

	for (size_t i = 0; i < scan->names.count; i++)
		make_text_add_words(&scan->words, getenv(scan->names.items[i]));
	list_sort(&scan->words);
	for (size_t i = 0; i < scan->before.count; i++) {
		const char *before = scan->before.items[i], *after = scan->after.items[i];

		if (!map_mark(&seen, concat(before, "$", after, NULL)))
			continue;
		for (size_t j = 0; j < scan->words.count; j++)
			list_add(&scan->names, concat(before, scan->words.items[j], after, NULL));
		for (char **pair = environ; (*before || *after) && *pair; pair++) {
			const char *name = copy_span(*pair, strspn(*pair, NAME_LETTERS));

			if (starts_with(name, before) && ends_with(name, after))
				list_add(&scan->names, name);
		}
	}
}

struct list makefile_variables(const struct list *makefiles)
{
	struct make_scan scan = {0};
	struct list names = {0};

	for (size_t i = 0; i < makefiles->count; i++) {
		/* kernels.mk tells what it reads in the request. */
		bool own = equal(path_base(makefiles->items[i]), "kernels.mk");
		char *text = own ? NULL : file_text(makefiles->items[i]);

		for (const char *line; text && (line = next_line(&text));)
			make_text_scan_line(&scan, line);
	}
	list_sort(&scan.names);
	make_text_fill_computed(&scan);
	list_sort(&scan.names);
	for (size_t i = 0; i < scan.names.count; i++)
		if (*scan.names.items[i] && !isdigit((unsigned char)*scan.names.items[i]))
			list_add(&names, scan.names.items[i]);
	return names;
}
