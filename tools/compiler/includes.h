/*
 * The #include lines of a file, read without a preprocessor. Every branch of an #if counts, so they
 * name at least what the compiler reads, unless a macro names the header.
 */
#ifndef KMK_COMPILER_INCLUDES_H
#define KMK_COMPILER_INCLUDES_H

#include <stdbool.h>
#include <stddef.h>

struct include {
	const char *name; /* NULL if a macro gives it */
	bool quoted;
	bool probe; /* __has_include */
	bool next;  /* #include_next */
};

struct includes {
	struct include *items;
	size_t count;
};

/* Each file is read once. `roughly` is for large system headers: lines in comments count too. */
const struct includes *includes_of(const char *path, bool roughly);
/* A source file's text without comments and line continuations; "" if it cannot be read. */
const char *code_of(const char *path);
/* Works in place. */
char *without_comments(char *text);

#endif
