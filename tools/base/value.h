/* Reading JSON. */
#ifndef KMK_BASE_VALUE_H
#define KMK_BASE_VALUE_H

#include <stdbool.h>
#include <stddef.h>

enum value_type { VALUE_NULL, VALUE_BOOL, VALUE_NUMBER, VALUE_STRING, VALUE_ARRAY, VALUE_OBJECT };

struct value {
	enum value_type type;
	char *key;           /* if it is a member of an object */
	char *text;          /* of a string; else NULL */
	double number;       /* of a number; 0 or 1 for a bool */
	struct value *items; /* of an array or an object */
	size_t count;
};

/* Whether the text starts as an object does, after any byte order mark and blanks. */
bool value_is_likely(const void *text, size_t size);
/* NULL, or an allocated phrase that says what is wrong and on which line. */
char *value_parse(const void *text, size_t size, struct value *value);
/* A null value if there is no such member. */
const struct value *value_get(const struct value *object, const char *key);
void value_free(struct value *value);

#endif
