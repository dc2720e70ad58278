/*
 * Following #include lines by their text, without a preprocessor. It takes every branch of an
 * #if, so it reaches at least what the compiler does, unless a macro names the header.
 */
#ifndef KMK_COMPILER_INCLUDES_H
#define KMK_COMPILER_INCLUDES_H

#include "base/list.h"

struct search {
	struct list user;   /* folders from flags and CPATH, in order */
	struct list system; /* then the toolkit's and the host compiler's */
	size_t followed;    /* how many of `system`, from the first, to follow headers into */
};

struct reach {
	struct list files;   /* the roots, and all that they include */
	struct list probed;  /* files that only a __has_include asked about */
	struct list passed;  /* paths that were tried, in vain, before a header was found */
	struct list unfound; /* the names that no folder has */
	struct list wanted;  /* where in the project those would be */
	bool computed;       /* some #include names its header through a macro */
};

struct reach includes_follow(const struct search *search, const struct list *roots);
/* A source file's text without comments and line continuations; "" if it cannot be read. */
const char *code_of(const char *path);
char *without_comments(char *text);

#endif
