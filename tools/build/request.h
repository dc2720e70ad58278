/*
 * What Make knew at the include. kernels.mk writes it to a file, `kmk plan` appends what it found,
 * and each recipe of that run reads it back. After the heading, every entry starts a line with
 * "@kmk@ NAME ORIGIN " and its value runs to the next entry. Names of our own start with a dot.
 */
#ifndef KMK_BUILD_REQUEST_H
#define KMK_BUILD_REQUEST_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"
#include "base/text.h"

/* In rising order of precedence. */
enum origin { FROM_MAKEFILE, FROM_ENVIRONMENT, FROM_COMMAND_LINE, FROM_OVERRIDE };

struct variable {
	const char *name, *value;
	enum origin origin;
};

struct request {
	const char *path;
	struct variable **variables;
	size_t count;
};

/* A process serves one request. */
extern struct request request;

/* Works in place. False if the text is not a request of this version. */
bool request_parse(char *text);
/* Dies if it cannot. */
void request_load(const char *path);
void request_add(struct buffer *entries, const char *name, const char *value);
/* Appends entries to the loaded request's file. */
void request_extend(const struct buffer *entries);
/* In a child of Make: adds the environment's values that a makefile's assignments hid. */
void request_complete(void);

/* The entry of that name with the highest precedence, or NULL. */
const struct variable *request_variable(const char *name);
/* Its value, or NULL if it is unset or blank. */
const char *request_value(const char *name);
struct list request_words(const char *name);
unsigned long long request_number(const char *name);
/* Whether Make was given one of these single-letter options. */
bool make_has_option(const char *letters);

#endif
