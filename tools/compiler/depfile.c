#include "compiler/depfile.h"

#include <string.h>

#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

static void depfile_take(struct list *paths, struct map *seen, struct buffer *word)
{
	const char *path = path_clean(trimmed(buffer_text(word)));

	if (!equal(path, ".") && map_mark(seen, path))
		list_add(paths, path);
	word->size = 0;
}

/*
 * Linkers differ on escapes and on line breaks in the rule, but all follow it with a line "PATH:"
 * for each file. lld's escapes are undone in a second spelling.
 */
static struct list linker_prerequisites(const char *text)
{
	struct list paths = {0};
	struct map seen = {0};
	char *rest = copy_text(text);

	next_line(&rest);
	for (const char *line; (line = next_line(&rest));) {
		if (!ends_with(line, ":") || strchr(BLANKS, *line))
			continue;

		const char *raw = copy_span(line, strlen(line) - 1);
		const char *spellings[] = {
			raw, replaced(replaced(replaced(raw, "\\ ", " "), "\\#", "#"), "$$", "$")};
		for (size_t i = 0; i < 2; i++) {
			struct buffer word = {0};

			buffer_add(&word, spellings[i]);
			depfile_take(&paths, &seen, &word);
		}
	}
	map_free(&seen);
	return paths;
}

struct list depfile_parse(const char *text, enum depfile_writer writer)
{
	if (writer == WRITTEN_BY_LINKER)
		return linker_prerequisites(text);

	struct list paths = {0};
	struct map seen = {0};
	struct buffer word = {0};
	const char *at = text;

	while (*at && !(*at == ':' && strchr(BLANKS, at[1])))
		at++;
	for (at += *at == ':'; *at && *at != '\n'; at++) {
		bool escaped = (*at == '\\' && at[1] == ' ') ||
		               (writer == WRITTEN_BY_GCC &&
		                ((*at == '\\' && at[1] == '#') || (*at == '$' && at[1] == '$')));

		if (escaped) {
			buffer_add_bytes(&word, ++at, 1);
		} else if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) {
			at += at[1] == '\r' ? 2 : 1;
			depfile_take(&paths, &seen, &word);
		} else if (strchr(BLANKS, *at)) {
			if (word.size)
				depfile_take(&paths, &seen, &word);
		} else {
			buffer_add_bytes(&word, at, 1);
		}
	}
	depfile_take(&paths, &seen, &word);
	map_free(&seen);
	buffer_free(&word);
	return paths;
}
