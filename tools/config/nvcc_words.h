/* The ways in which nvcc cuts text into words. None of them is the shell's. */
#ifndef KMK_CONFIG_NVCC_WORDS_H
#define KMK_CONFIG_NVCC_WORDS_H

#include "base/list.h"

/* The values of a list option: commas part them, unless quoted or after a backslash. */
struct list nvcc_items(const char *value);
/*
 * The words of an options file, as nvcc, ptxas, nvlink and fatbinary read one. Double quotes group,
 * a backslash protects the next character, and a single quote is a letter. False for an open quote.
 */
bool nvcc_file_words(const char *text, struct list *words);
/* The words of NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS, which keep their quotes and backslashes. */
bool nvcc_variable_words(const char *text, struct list *words);

#endif
