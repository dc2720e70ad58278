/* A command's arguments. Options may come anywhere, as --name VALUE or --name=VALUE. */
#ifndef KMK_BASE_ARGUMENTS_H
#define KMK_BASE_ARGUMENTS_H

#include "base/list.h"
#include "base/message.h"

struct arguments {
	struct list operands;
	/* Each option as it was given, and its value at the same index. */
	struct list names, values;
};

/*
 * `flags` and `valued` are option names with spaces between. Exits after --help, which prints
 * `usage`, and after a wrong option.
 */
struct arguments arguments_read(int argc, char **argv, const char *usage, const char *flags,
                                const char *valued);
/* Every value given for an option that may be repeated, in order. */
struct list arguments_all(const struct arguments *arguments, const char *name);
/* The last value given, "" for a flag, or NULL. */
const char *arguments_get(const struct arguments *arguments, const char *name);

#endif
