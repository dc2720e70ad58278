/* The words of an .exports setting: exact symbols, globs such as api_*, and C++ names. */
#ifndef KMK_ANALYSIS_EXPORTS_H
#define KMK_ANALYSIS_EXPORTS_H

#include "analysis/symbol_check.h"

/* What is wrong with a word, to follow "has 'WORD'; ", or NULL. */
const char *export_problem(const char *word);
/* Whether any of the words stands for the symbol. */
bool exports_hold(const struct list *words, const char *symbol);
/* A linker version script that hides every other symbol. */
char *exports_version_script(const struct list *words);
/* The word must stand for a visible symbol, or more. Else adds one sentence to the verdict. */
void export_check(const struct host_symbols *symbols, const char *word, struct verdict *verdict);

#endif
