#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/version.h"
#include "config/help.h"
#include "cuda/probe.h"
#include "goal/recipes.h"
#include "inspect/commands.h"

/* Make splits the argument of `include` at blanks, and expands wildcards in it. */
static char *path_for_include(const char *path)
{
	struct buffer line = {0};

	for (; *path; path++)
		buffer_printf(&line, "%s%c", strchr(" \t[*?", *path) ? "\\" : "", *path);
	return concat(line.data, "\n", NULL);
}

static int path_command(struct arguments arguments)
{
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
	fputs(arguments_get(&arguments, "--json") ? json.out->data : path_for_include(path),
	      stdout);
	return 0;
}

/* What runs each command of config/names.c. */
static const struct subcommand {
	const char *name;
	int (*run)(struct arguments arguments);
} subcommands[] = {
	{"probe", probe_command}, {"inspect", inspect_command}, {"sass", sass_command},
	{"size", size_command},   {"symbols", symbols_command}, {"runs-on", runs_on_command},
	{"diff", diff_command},   {"time", time_command},       {"path", path_command},
};

static int run_subcommand(int argc, char **argv)
{
	struct list names = {0};

	if (argc < 1) {
		fputs(help_for_kmk(), stderr);
		return EXIT_BAD_INPUT;
	}
	if (one_of(argv[0], "--help -h help"))
		return fputs(help_for_kmk(), stdout) < 0;
	if (equal(argv[0], "--version"))
		return puts("kmk " KMK_VERSION) < 0;
	if (equal(argv[0], "make"))
		return make_command(argc, argv);
	for (const struct command_name *command = command_names; command->name; command++) {
		list_add(&names, command->name);
		for (size_t i = 0; equal(argv[0], command->name) && i < COUNT_OF(subcommands); i++)
			if (equal(argv[0], subcommands[i].name))
				return subcommands[i].run(arguments_read(
					argc, argv, command->options, help_for_command(command)));
	}
	die("there is no command '%s'%s; see kmk --help", argv[0], suggestion(&names, argv[0]));
}

int main(int argc, char **argv)
{
	/* A parent that ignores it would leave no child to wait for. */
	signal(SIGCHLD, SIG_DFL);

	int status = run_subcommand(argc - 1, argv + 1);
	if (fflush(stdout) != 0 || ferror(stdout))
		die("cannot write to standard output");
	return status;
}
