#include "image/archive.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"

enum { ARCHIVE_HEADER_SIZE = 60, ARCHIVE_NAME_SIZE = 16, ARCHIVE_SIZE_AT = 48 };

/* Fields are decimal, padded with spaces. */
static uint64_t archive_number(struct span header, size_t at, size_t end)
{
	uint64_t number = 0;

	for (; at < end && isdigit(header.data[at]); at++)
		number = number * 10 + (uint64_t)(header.data[at] - '0');
	return number;
}

/* GNU gives long names as "/offset" into a table. BSD puts "#1/length" bytes before the data. */
static bool archive_name(struct span header, struct span long_names, struct span *content,
                         struct span *name)
{
	*name = (struct span){header.data, ARCHIVE_NAME_SIZE};
	if (span_starts(header, "#1/") && isdigit(header.data[3])) {
		if (!span_take(content, archive_number(header, 3, ARCHIVE_NAME_SIZE), name))
			return false;
	} else if (header.data[0] == '/') {
		uint64_t offset = archive_number(header, 1, ARCHIVE_NAME_SIZE);

		if (offset >= long_names.size)
			return false;
		size_t room = long_names.size - offset;
		const unsigned char *start = long_names.data + offset;
		const unsigned char *end = memchr(start, '\n', room < PATH_MAX ? room : PATH_MAX);
		if (!end)
			return false;
		*name = (struct span){start, (size_t)(end - start)};
	}
	while (name->size && strchr(" /", name->data[name->size - 1]))
		name->size--;
	return true;
}

const char *archive_walk(struct span bytes, member_visitor *visit, void *context)
{
	struct span long_names = {0}, header, content, name, skipped;
	const char *problem = NULL;

	if (!span_take(&bytes, strlen(ARCHIVE_MAGIC), &skipped))
		return "the archive is cut short" GET_IT_AGAIN;
	while (bytes.size && !problem) {
		if (!span_take(&bytes, ARCHIVE_HEADER_SIZE, &header))
			return "the archive is cut short inside a member's header" GET_IT_AGAIN;
		if (memcmp(header.data + 58, "`\n", 2) != 0 ||
		    !isdigit(header.data[ARCHIVE_SIZE_AT]))
			return "the archive is damaged: a member has no valid header" GET_IT_AGAIN;
		if (!span_take(&bytes, archive_number(header, ARCHIVE_SIZE_AT, 58), &content))
			return "the archive is cut short: a member runs past the end" GET_IT_AGAIN;
		span_take(&bytes, content.size % 2, &skipped);
		if (span_starts(header, "// "))
			long_names = content;
		/* The table of names, and the index of symbols. */
		if (header.data[0] == '/' && !isdigit(header.data[1]))
			continue;
		if (!archive_name(header, long_names, &content, &name))
			return "the archive is damaged: a member's name is missing" GET_IT_AGAIN;
		problem = visit(name, content, context);
	}
	return problem;
}

/* Every path is in the table of long names, which follows the index of symbols, if there is one. */
struct list thin_archive_paths(struct span bytes)
{
	struct span header, content, skipped;

	if (!span_starts(bytes, "!<thin>\n") || !span_take(&bytes, strlen(ARCHIVE_MAGIC), &skipped))
		return (struct list){0};
	while (span_take(&bytes, ARCHIVE_HEADER_SIZE, &header) &&
	       span_take(&bytes, archive_number(header, ARCHIVE_SIZE_AT, 58), &content)) {
		if (span_starts(header, "// ")) {
			char *table = copy_span((const char *)content.data, content.size);
			char *lines = replaced(table, "/\n", "\n");
			struct list paths = list_split(lines, "\n");

			free(table);
			free(lines);
			return paths;
		}
		span_take(&bytes, content.size % 2, &skipped);
	}
	return (struct list){0};
}
