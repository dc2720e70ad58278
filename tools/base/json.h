/* Writing JSON. */
#ifndef KMK_BASE_JSON_H
#define KMK_BASE_JSON_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"
#include "base/text.h"

/* A quoted string, or null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void json_add_string(struct buffer *json, const char *text);
void json_add_list(struct buffer *json, const struct list *list);

/* Reading JSON into a tree of values. base/json.h writes it. */

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_value {
	enum json_type type;
	char *key;                /* if it is a member of an object */
	char *text;               /* of a string; else NULL */
	double number;            /* of a number; 0 or 1 for a bool */
	struct json_value *items; /* of an array or an object */
	size_t count;
};

/* Whether the text starts as an object does, after any byte order mark and blanks. */
bool json_is_likely(const void *text, size_t size);
/* Returns NULL, or an allocated phrase that says what is wrong and on which line. */
char *json_parse(const void *text, size_t size, struct json_value *value);
/* The member with that key. If there is none, a JSON_NULL whose `key` is NULL. */
const struct json_value *json_member(const struct json_value *object, const char *key);
void json_free(struct json_value *value);

#endif
