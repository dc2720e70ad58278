#include "base/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static _Noreturn void arguments_refuse(const char *command, const char *name, const char *known)
{
	struct list names = list_split(known, " ");
	const char *nearest = list_nearest(&names, name);

	if (nearest)
		die("%s has no option %s; did you mean %s?", command, name, nearest);
	die("%s has no option %s; see kmk %s --help", command, name, command);
}

struct arguments arguments_read(int argc, char **argv, const char *usage, const char *flags,
                                const char *valued)
{
	struct arguments arguments = {0};
	bool ended = false;

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i], *sign = strchr(word, '=');
		const char *name = sign ? copy_span(word, (size_t)(sign - word)) : word;

		if (ended || word[0] != '-' || !word[1]) {
			list_add(&arguments.operands, word);
		} else if (equal(word, "--")) {
			ended = true;
		} else if (one_of(word, "--help -h")) {
			fputs(usage, stdout);
			exit(0);
		} else if (one_of(name, flags)) {
			if (sign)
				die("%s takes no value; see kmk %s --help", name, argv[0]);
			list_add(&arguments.names, name);
			list_add(&arguments.values, "");
		} else if (one_of(name, valued)) {
			const char *value = sign ? sign + 1 : ++i < argc ? argv[i] : "";

			if (!*value)
				die("%s needs a value; see kmk %s --help", name, argv[0]);
			list_add(&arguments.names, name);
			list_add(&arguments.values, value);
		} else {
			arguments_refuse(argv[0], name, concat(flags, " ", valued, NULL));
		}
	}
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
