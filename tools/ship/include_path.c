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
	struct buffer quoted = {0};

	if (arguments.operands.count)
		die("path does not take '%s'; see kmk path --help", arguments.operands.items[0]);
	if (!file_exists(path))
		die("there is no %s to go with this kmk; install both, with `make install` or pip",
		    path);
	json_add_string(&quoted, path);
	puts(arguments_get(&arguments, "--json")
	             ? format("{\"schema\": 1, \"path\": %s}", quoted.data)
	             : path);
	return 0;
}
