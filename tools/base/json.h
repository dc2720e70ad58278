/* Writing JSON, and reading it into a tree of values. */
#ifndef KMK_BASE_JSON_H
#define KMK_BASE_JSON_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"
#include "base/text.h"

void json_add_string(struct buffer *json, const char *text);
void json_add_list(struct buffer *json, const struct list *list);

enum { JSON_MOST_LEVELS = 64 };

/* A writer, made as {.out = &buffer}. The buffer may be printed and emptied between calls. */
struct json {
	struct buffer *out;
	int depth, indent;
	struct json_level {
		char closer;
		bool rows, filled;
	} levels[JSON_MOST_LEVELS];
};

/* Opens the outermost object, with the number of its schema. */
void json_document(struct json *json, int schema);
/* In all of these, `key` names a member of an object, and is NULL anywhere else. */
void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* An array with each item on a line of its own. */
void json_rows(struct json *json, const char *key);
/* Closes the innermost of those three. A line break follows the outermost. */
void json_end(struct json *json);
/* Closes all that is open. */
void json_finish(struct json *json);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);
void json_texts(struct json *json, const char *key, const struct list *texts);
void json_integer(struct json *json, const char *key, long long number);
/* A negative count is not known, and gives null. */
void json_count(struct json *json, const char *key, long long count);
/* With that many digits after the point. What is not finite gives null. */
void json_decimal(struct json *json, const char *key, double number, int digits);
void json_bool(struct json *json, const char *key, bool value);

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
