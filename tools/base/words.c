#include "base/words.h"

#include <string.h>

#include "base/text.h"

/* Returns the end of the word, or NULL inside an open quote. */
static const char *read_word(const char *at, struct buffer *word)
{
	char quote = '\0';

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		bool escapes = *at == '\\' && at[1] &&
		               (!quote || (quote == '"' && strchr("\"\\$`", at[1])));

		if (escapes)
			buffer_add_bytes(word, ++at, 1);
		else if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			buffer_add_bytes(word, at, 1);
	}
	return quote ? NULL : at;
}

bool words_split(const char *text, struct list *words)
{
	for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
		struct buffer word = {0};

		text = read_word(text, &word);
		if (!text)
			return false;
		list_add(words, buffer_text(&word));
	}
	return true;
}

const char *word_quote(const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,/:@%";

	if (*word && !word[strspn(word, plain)])
		return word;
	return concat("'", replaced(word, "'", "'\\''"), "'", NULL);
}

char *words_join(const struct list *words)
{
	struct list quoted = {0};

	for (size_t i = 0; i < words->count; i++)
		list_add(&quoted, word_quote(words->items[i]));
	return list_join(&quoted, " ");
}

struct list words_from_make(const char *text)
{
	struct list words = {0};

	for (const char *at = text; at && *(at += strspn(at, " \t"));) {
		struct buffer word = {0};

		for (; *at && !strchr(" \t", *at); at++) {
			at += (at[0] == '\\' && at[1]) || (at[0] == '$' && at[1] == '$');
			buffer_add_bytes(&word, at, 1);
		}
		list_add(&words, word.data);
	}
	return words;
}
