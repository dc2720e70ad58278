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

#endif
