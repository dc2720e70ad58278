#include "config/nvcc_words.h"

#include <string.h>

#include "base/text.h"

enum backslashes { BACKSLASHES_KEPT, BACKSLASHES_DROPPED };

/* Cuts at the separators that are not in double quotes or after a backslash. The quotes stay. */
static bool nvcc_cut(const char *text, const char *separators, enum backslashes backslashes,
                     struct list *parts)
{
	struct buffer part = {0};
	bool quoted = false;

	for (;; text++) {
		if (!*text || (!quoted && strchr(separators, *text))) {
			if (part.size)
				list_add(parts, part.data);
			part = (struct buffer){0};
			if (!*text)
				return !quoted;
			continue;
		}
		quoted ^= *text == '"';
		if (*text == '\\' && text[1]) {
			if (backslashes == BACKSLASHES_KEPT)
				buffer_add(&part, "\\");
			text++;
		}
		buffer_add_bytes(&part, text, 1);
	}
}

struct list nvcc_items(const char *value)
{
	struct list items = {0};

	nvcc_cut(value, ",", BACKSLASHES_DROPPED, &items);
	return items;
}

/* A second pass takes out the quotes, even one that a backslash protected in the first. */
static char *without_bare_quotes(const char *word)
{
	struct buffer result = {0};

	for (const char *at = word; *at; at++)
		if (*at != '"' || (at > word && at[-1] == '\\'))
			buffer_add_bytes(&result, at, 1);
	return buffer_text(&result);
}

bool nvcc_file_words(const char *text, struct list *words)
{
	struct list cut = {0};
	bool closed = nvcc_cut(text, BLANKS, BACKSLASHES_DROPPED, &cut);

	for (size_t i = 0; i < cut.count; i++)
		list_add(words, without_bare_quotes(cut.items[i]));
	return closed;
}

bool nvcc_variable_words(const char *text, struct list *words)
{
	return nvcc_cut(text, BLANKS, BACKSLASHES_KEPT, words);
}
