/* A command's arguments. Options may come anywhere, as --name VALUE or --name=VALUE. */
#ifndef KMK_BASE_ARGUMENTS_H
#define KMK_BASE_ARGUMENTS_H

#include "base/list.h"
#include "base/message.h"

struct option_name {
	const char *name;  /* with its dashes */
	const char *value; /* what the help calls its value, or NULL if it takes none */
	const char *help;
};

struct arguments {
	struct list operands;
	/* Each option as it was given, and its value at the same index. */
	struct list names, values;
};

/*
 * argv[0] is the command's name, and `options` ends with a NULL name. Exits after --help, which
 * prints `usage`, and after a wrong option. If "--" is among the options, the operands are a
 * command of their own, and the first of them ends the options.
 */
struct arguments arguments_read(int argc, char **argv, const struct option_name *options,
                                const char *usage);
/* Every value given for an option that may be repeated, in order. */
struct list arguments_all(const struct arguments *arguments, const char *name);
/* The last value given, "" for a flag, or NULL. */
const char *arguments_get(const struct arguments *arguments, const char *name);

#endif
