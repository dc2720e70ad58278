/* A command's arguments. Options may come anywhere, as --name VALUE or --name=VALUE. */
#ifndef KMK_BASE_OPTIONS_H
#define KMK_BASE_OPTIONS_H

#include "base/list.h"

struct options {
	struct list operands;
	struct list names, values; /* side by side */
};

/*
 * `flags` and `valued` are option names with spaces between. Exits after --help, which prints
 * `usage`, and after a wrong option.
 */
struct options options_read(int argc, char **argv, const char *usage, const char *flags,
                            const char *valued);
struct list options_all(const struct options *options, const char *name);
/* The last value given, "" for a flag, or NULL. */
const char *options_get(const struct options *options, const char *name);

#endif
