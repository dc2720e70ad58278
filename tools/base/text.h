/* Strings and growing buffers. A zeroed buffer is empty. */
#ifndef KMK_BASE_TEXT_H
#define KMK_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define BLANKS " \t\r\n"

struct buffer {
	char *data; /* NUL-terminated once anything was added */
	size_t size, capacity;
};

void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *pattern, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *pattern, va_list args);
/* Adds text with control characters and broken UTF-8 spelled as \xNN. */
void buffer_add_printable(struct buffer *buffer, const char *text);
/* The content, never NULL. */
char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_free(struct buffer *buffer);

char *format(const char *pattern, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* Joins strings up to a NULL; faster than format(). */
char *concat(const char *first, ...) __attribute__((sentinel, returns_nonnull));
char *copy_text(const char *text) __attribute__((returns_nonnull));
char *copy_span(const char *text, size_t size) __attribute__((returns_nonnull));
char *trimmed(const char *text);
char *lowered(const char *text);
char *replaced(const char *text, const char *from, const char *to);
/* Takes pairs of a mark and its value, up to a NULL. A value is never searched for marks. */
char *text_filled(const char *text, ...) __attribute__((sentinel, returns_nonnull));

bool equal(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
/* The prefixes are separated by spaces. */
bool starts_with_any(const char *text, const char *prefixes);
bool ends_with(const char *text, const char *suffix);
/* What follows the prefix, or NULL. */
const char *after_prefix(const char *text, const char *prefix);
/* Whether `word` is among the space-separated `words`. */
bool one_of(const char *word, const char *words);
/* Cuts the next line off *rest in place, without its LF or CRLF. NULL at the end. */
char *next_line(char **rest);
/* The length of the valid UTF-8 character at `text`, or 0. */
size_t utf8_length(const char *text);

/* Reads 1, yes, true, on and their opposites, in any case. Empty is false. */
bool parse_switch(const char *text, bool *value);
/* Reads a count with an optional K, M, G or T (powers of 1024, "B" or "iB" may follow). */
bool parse_size(const char *text, uint64_t *value);
/* "812 B", "4.1 KB", "12.0 MB". */
char *format_size(uint64_t bytes);

#endif
