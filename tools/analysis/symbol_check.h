/* Whether a file holds the kernels and host symbols that someone will ask for by name. */
#ifndef KMK_ANALYSIS_SYMBOL_CHECK_H
#define KMK_ANALYSIS_SYMBOL_CHECK_H

#include "analysis/input.h"
#include "analysis/verdict.h"

struct host_symbols {
	struct host_symbol *items;
	size_t count;
};

/* Returns NULL, or what is wrong. The names point into the input, so it must stay open. */
const char *names_read_symbols(const struct input *input, struct host_symbols *symbols);
/*
 * True if the name is a visible host symbol, or a kernel for every arch of the file. If not, each
 * adds one sentence to the verdict.
 */
bool names_check_symbol(const struct host_symbols *symbols, const char *name,
                        struct verdict *verdict);
bool names_check_kernel(const struct input *input, const char *name, struct verdict *verdict);

/* The words of an .exports setting: exact symbols, globs such as api_*, and C++ names. */

/* What is wrong with a word, to follow "has 'WORD'; ", or NULL. */
const char *export_problem(const char *word);
/* Whether any of the words stands for the symbol. */
bool exports_hold(const struct list *words, const char *symbol);
/* A linker version script that hides every other symbol. */
char *exports_version_script(const struct list *words);
/* The word must stand for a visible symbol, or more. Else adds one sentence to the verdict. */
void export_check(const struct host_symbols *symbols, const char *word, struct verdict *verdict);

#endif
