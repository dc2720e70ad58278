#include "compiler/preprocessed.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

/* Where the raw string that opens in [line, end) closes, or `end` if none reaches past it. */
static const char *past_raw_strings(const char *line, const char *end)
{
	for (const char *at = line; at < end && (at = memmem(at, (size_t)(end - at), "R\"", 2));) {
		size_t tag = strcspn(at + 2, "( \n\"");
		const char *close =
			at[2 + tag] == '('
				? strstr(at, concat(")", copy_span(at + 2, tag), "\"", NULL))
				: NULL;

		at = close ? close : at + 2;
		if (at > end)
			end = at + strcspn(at, "\n");
	}
	return end;
}

/* __LINE__ is already a number here. The builtins are not, so with them every line counts. */
HOT_LOOP uint64_t hash_preprocessed(uint64_t hash, const char *text)
{
	bool has_raw_strings = strstr(text, "R\"");

	if (strstr(text, "__builtin_LINE") || strstr(text, "__builtin_COLUMN") ||
	    strstr(text, "__builtin_FILE") || strstr(text, "__builtin_source_location"))
		return hash_text(hash, text);
	for (const char *line = text, *next; *line; line = next + (*next == '\n')) {
		while (*line == ' ' || *line == '\t')
			line++;
		next = strchrnul(line, '\n');
		if (line == next ||
		    (line[0] == '#' && line[1] == ' ' && line[2] >= '0' && line[2] <= '9'))
			continue;
		if (has_raw_strings)
			next = past_raw_strings(line, next);
		hash = hash_bytes(hash, line, (size_t)(next - line));
	}
	return hash;
}
