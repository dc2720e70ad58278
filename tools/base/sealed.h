/*
 * The form of every state file: a line with the format's name and version, lines of "KEY VALUE",
 * and "end HASH" over all that. A file that is cut, damaged or of another version does not open.
 */
#ifndef KMK_BASE_SEALED_H
#define KMK_BASE_SEALED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"
#include "base/text.h"

/* Adds a line, unless the value is NULL. Line breaks in the value become spaces. */
void sealed_add(struct buffer *lines, const char *key, const char *value);
void sealed_add_each(struct buffer *lines, const char *key, const struct list *values);
/* Atomic. False leaves the cause in errno. */
bool sealed_write(const char *path, const char *heading, struct buffer *lines);

/* The lines between heading and end, or NULL. The second works in place. */
char *sealed_read(const char *path, const char *heading);
char *sealed_open(char *text, size_t size, const char *heading);
/* Cuts the next line off *rest, and returns its key. NULL at the end. */
const char *sealed_next(char **rest, const char **value);
/* Reads a hex number and the space after it. */
uint64_t next_hex(const char **text);

#endif
