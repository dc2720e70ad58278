#include "base/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static _Noreturn void arguments_refuse(const char *command, const char *name,
                                       const struct list *known)
{
	const char *nearest = list_nearest(known, name);

	if (list_has(known, name))
		die("%s takes no value; see kmk %s --help", name, command);
	if (nearest)
		die("%s has no option %s; did you mean %s?", command, name, nearest);
	die("%s has no option %s; see kmk %s --help", command, name, command);
}

struct arguments arguments_read(int argc, char **argv, const struct option_name *options,
                                const char *usage)
{
	struct arguments arguments = {0};
	struct list known = {0};

	while (options[known.count].name)
		list_add(&known, options[known.count].name);

	struct option *longs = allocate((known.count + 1) * sizeof(*longs));
	for (size_t i = 0; i < known.count; i++)
		longs[i] = (struct option){.name = options[i].name + 2,
		                           .has_arg = options[i].value ? required_argument
		                                                       : no_argument};
	optind = 0;
	/* "+" stops at the first operand. "-" hands over each operand in its place, even under
	 * POSIXLY_CORRECT. */
	for (int at = 1, found;
	     (found = getopt_long(argc, argv, list_has(&known, "--") ? "+:" : "-:", longs, NULL)) !=
	     -1;
	     at = optind) {
		const char *name = copy_span(argv[at], strcspn(argv[at], "="));

		if (found == 1) {
			list_add(&arguments.operands, optarg);
			continue;
		}
		if (one_of(argv[at], "--help -h")) {
			fputs(usage, stdout);
			exit(0);
		}
		/* An abbreviation in a script would break as soon as a release added an option. */
		if (found == '?' || !list_has(&known, name))
			arguments_refuse(argv[0], name, &known);
		if (found == ':' || (optarg && !*optarg))
			die("%s needs a value; see kmk %s --help", name, argv[0]);
		list_add(&arguments.names, name);
		list_add(&arguments.values, optarg ? optarg : "");
	}
	for (int i = optind; i < argc; i++)
		list_add(&arguments.operands, argv[i]);
	free(longs);
	return arguments;
}

struct list arguments_all(const struct arguments *arguments, const char *name)
{
	struct list values = {0};

	for (size_t i = 0; i < arguments->names.count; i++)
		if (equal(arguments->names.items[i], name))
			list_add(&values, arguments->values.items[i]);
	return values;
}

const char *arguments_get(const struct arguments *arguments, const char *name)
{
	for (size_t i = arguments->names.count; i--;)
		if (equal(arguments->names.items[i], name))
			return arguments->values.items[i];
	return NULL;
}
