#include "ship/include_path.h"

#include <stdio.h>

#include "base/arguments.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

static const char path_usage[] =
	"usage: kmk path [--json]\n\n"
	"Prints the path of kernels.mk, as for `include $(shell kmk path)`.\n";

int path_command(int argc, char **argv)
{
	struct arguments arguments = arguments_read(argc, argv, path_usage, "--json", "");
	const char *prefix = path_folder(path_folder(path_real("/proc/self/exe")));
	const char *path = path_join(prefix, "include/kernels.mk");
	struct json json = {.out = &(struct buffer){0}};

	if (arguments.operands.count)
		die("path does not take '%s'; see kmk path --help", arguments.operands.items[0]);
	if (!file_exists(path))
		die("there is no %s to go with this kmk; install both, with `make install` or pip",
		    path);
	json_document(&json, 1);
	json_text(&json, "path", path);
	json_finish(&json);
	fputs(arguments_get(&arguments, "--json") ? json.out->data : concat(path, "\n", NULL),
	      stdout);
	return 0;
}
