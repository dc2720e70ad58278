#include "base/list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void list_add(struct list *list, const char *item)
{
	list->items = grow(list->items, list->count, sizeof(*list->items));
	list->items[list->count++] = item;
}

void list_add_all(struct list *list, ...)
{
	va_list args;

	va_start(args, list);
	for (const char *item; (item = va_arg(args, const char *));)
		list_add(list, item);
	va_end(args);
}

void list_add_new(struct list *list, const char *item)
{
	if (!list_has(list, item))
		list_add(list, item);
}

void list_extend(struct list *list, const struct list *more)
{
	for (size_t i = 0; i < more->count; i++)
		list_add(list, more->items[i]);
}

bool list_has(const struct list *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (equal(list->items[i], item))
			return true;
	return false;
}

static int list_order(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void list_sort(struct list *list)
{
	size_t kept = 1;

	if (list->count < 2)
		return;
	qsort(list->items, list->count, sizeof(*list->items), list_order);
	for (size_t i = 1; i < list->count; i++)
		if (!equal(list->items[i], list->items[kept - 1]))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

char *list_join(const struct list *list, const char *separator)
{
	struct buffer text = {0};

	for (size_t i = 0; i < list->count; i++) {
		buffer_add(&text, i ? separator : "");
		buffer_add(&text, list->items[i]);
	}
	return buffer_text(&text);
}

struct list list_split(const char *text, const char *separators)
{
	struct list parts = {0};

	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		size_t size = strcspn(text, separators);

		list_add(&parts, copy_span(text, size));
		text += size;
	}
	return parts;
}

/* Levenshtein distance, blind to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t size = strlen(b), *row = allocate((size + 1) * sizeof(*row));

	for (size_t j = 0; j <= size; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= size; j++) {
			bool same = tolower((unsigned char)*a) == tolower((unsigned char)b[j - 1]);
			size_t gap = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
			size_t change = diagonal + !same;

			diagonal = row[j];
			row[j] = change < gap ? change : gap;
		}
	}
	size_t distance = row[size];
	free(row);
	return distance;
}

const char *list_nearest(const struct list *list, const char *word)
{
	const char *nearest = NULL;
	size_t best = strlen(word) / 3 + 2;

	for (size_t i = 0; i < list->count; i++) {
		size_t distance = edit_distance(list->items[i], word);

		if (distance < best) {
			best = distance;
			nearest = list->items[i];
		}
	}
	return nearest;
}
