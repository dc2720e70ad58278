#include <signal.h>
#include <stdio.h>

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "config/notices.h"
#include "cuda/probe.h"
#include "goal/recipes.h"
#include "inspect/commands.h"
#include "ship/include_path.h"

static const struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *help; /* NULL for one that only kernels.mk calls */
} subcommands[] = {
	{"probe", probe_command, "print the archs of the visible GPUs"},
	{"inspect", inspect_command, "list a binary's cubins and PTX, and what each kernel uses"},
	{"sass", sass_command, "show a kernel's machine code or PTX, or how it changed"},
	{"size", size_command, "show where a binary's bytes are, by arch, template and kernel"},
	{"symbols", symbols_command, "list or check host symbols and kernels"},
	{"runs-on", runs_on_command, "tell which GPUs can run a binary"},
	{"diff", diff_command, "compare two builds, and fail on a regression"},
	{"path", path_command, "print the path of kernels.mk"},
	{"make", make_command, NULL},
};

static void print_subcommands(FILE *stream)
{
	fputs("usage: kmk COMMAND [ARGUMENT]...\n\n", stream);
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		if (subcommands[i].help)
			fprintf(stream, "  %-9s %s\n", subcommands[i].name, subcommands[i].help);
	fputs("\nEach takes --help and --json. kmk --version prints the release.\n"
	      "The exit status is 0 for success, 1 if a check failed or there is no GPU,\n"
	      "and 2 for wrong arguments or unreadable input.\n",
	      stream);
}

static int run_subcommand(int argc, char **argv)
{
	struct list names = {0};

	if (argc < 1) {
		print_subcommands(stderr);
		return EXIT_BAD_INPUT;
	}
	if (one_of(argv[0], "--help -h help")) {
		print_subcommands(stdout);
		return 0;
	}
	if (equal(argv[0], "--version"))
		return puts("kmk " KMK_VERSION) < 0;
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		if (equal(argv[0], subcommands[i].name))
			return subcommands[i].run(argc, argv);
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		if (subcommands[i].help)
			list_add(&names, subcommands[i].name);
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
