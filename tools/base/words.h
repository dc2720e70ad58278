/* Shell words: quotes and backslashes are read, and nothing is ever expanded. */
#ifndef KMK_BASE_WORDS_H
#define KMK_BASE_WORDS_H

#include "base/list.h"

/* Appends the words of `text`. False if a quote is left open. */
bool words_split(const char *text, struct list *words);
/* The word as a POSIX shell would need it typed. */
const char *word_quote(const char *word);
char *words_join(const struct list *words);
/* The words of MAKEFLAGS or MAKEOVERRIDES, where quotes mean nothing. `text` may be NULL. */
struct list words_from_make(const char *text);

#endif
