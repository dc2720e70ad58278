/* Lists of borrowed strings. A zeroed list is empty. */
#ifndef KMK_BASE_LIST_H
#define KMK_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list {
	const char **items;
	size_t count;
};

void list_add(struct list *list, const char *item);
/* Adds each argument up to a NULL. */
void list_add_all(struct list *list, ...) __attribute__((sentinel));
void list_add_new(struct list *list, const char *item);
void list_extend(struct list *list, const struct list *more);
bool list_has(const struct list *list, const char *item);
/* Sorts by bytes, and drops repeats. */
void list_sort(struct list *list);
char *list_join(const struct list *list, const char *separator);
/* Splits at any of the separators; empty parts are dropped. */
struct list list_split(const char *text, const char *separators);
/* The item that `word` is most likely a misspelling of, or NULL. */
const char *list_nearest(const struct list *list, const char *word);

#endif
