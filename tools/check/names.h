/* Whether a file holds the kernels and host symbols that someone will ask for by name. */
#ifndef KMK_CHECK_NAMES_H
#define KMK_CHECK_NAMES_H

#include "check/gate.h"
#include "check/input.h"

struct host_symbols {
	struct host_symbol *items;
	size_t count;
};

/* The names point into the input. NULL, or what is wrong. */
const char *names_read_symbols(const struct input *input, struct host_symbols *symbols);
/* Each adds one sentence to the verdict, unless it returns true. */
bool names_check_symbol(const struct host_symbols *symbols, const char *name,
                        struct verdict *verdict);
bool names_check_kernel(const struct input *input, const char *name, struct verdict *verdict);

#endif
