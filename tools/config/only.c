#include "config/only.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* A comma inside brackets belongs to a value, as in T=pair<int,int>. */
static bool read_arguments(const char *text, struct list *arguments)
{
	for (const char *start = text, *end;; start = end + 1) {
		size_t name = strspn(start, IDENTIFIER_CHARACTERS);
		int depth = 0;

		for (end = start; *end && (*end != ',' || depth); end++)
			depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
		if (!name || start[name] != '=' || start + name + 1 == end)
			return false;
		list_add(arguments, copy_span(start, (size_t)(end - start)));
		if (!*end)
			return true;
	}
}

/* Up to the first comma or lone colon that is in no brackets. */
static size_t glob_size(const char *word)
{
	const char *at = word;

	for (int depth = 0; *at; at++) {
		depth += (strchr("<([", *at) != NULL) - (strchr(">)]", *at) != NULL);
		if (starts_with(at, "::"))
			at++;
		else if (depth <= 0 && (*at == ',' || *at == ':'))
			break;
	}
	return (size_t)(at - word);
}

const char *only_parse(struct only *only, const char *text)
{
	struct list words = list_split(text ? text : "", BLANKS);

	list_sort(&words);
	*only = (struct only){allocate((words.count + 1) * sizeof(*only->items)), words.count,
	                      .key = words.count ? hash_list(0, &words) | 1 : 0};
	for (size_t i = 0; i < words.count; i++) {
		struct only_word *choice = &only->items[i];
		const char *word = words.items[i];
		size_t size = glob_size(word);

		choice->word = word;
		choice->glob = copy_span(word, size);
		only->needs_symbols |= strpbrk(choice->glob, ":<(") || starts_with(word, "_Z");
		if (!size || (word[size] && (word[size] != ':' ||
		                             !read_arguments(word + size + 1, &choice->arguments))))
			return format("KERNELS_ONLY has the word '%s'; write a kernel's name, as "
			              "gemv_q4* or ops::fill<int>, or add template arguments, as "
			              "attention:T=float,N=128. Spaces separate words",
			              word);
	}
	return NULL;
}
