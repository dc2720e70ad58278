#include "goal/queries.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "graph/planner.h"

static void print_names(const char *variable, struct list names)
{
	printf("%s := %s<NL>", variable, list_join(&names, " "));
}

/* Assigning to a variable of the environment exports it. Make never exports its own SHELL. */
static struct list exported_names(const struct makefiles *makefiles)
{
	struct list names = {0};

	list_extend(&names, &makefiles->exported);
	list_extend(&names, &makefiles->exported_for_targets);
	for (size_t i = 0; i < makefiles->assigned.count; i++) {
		const char *name = makefiles->assigned.items[i];

		if (is_shell_name(name) && !one_of(name, "SHELL MAKEFLAGS") &&
		    !variable_is(name, VAR_LIST | VAR_PRIVATE) &&
		    (makefiles->exports_all || getenv(name)))
			list_add(&names, name);
	}
	return names;
}

static struct list plain_names(const struct list *names)
{
	struct list plain = {0};

	for (size_t i = 0; i < names->count; i++)
		if (!strpbrk(names->items[i], "$#\\" BLANKS))
			list_add(&plain, names->items[i]);
	list_sort(&plain);
	return plain;
}

int query_start(const char *state, const char *makefile_list)
{
	struct list words = list_split(makefile_list, BLANKS);

	if (access(state, W_OK) != 0 && !(make_folders(state) && access(state, W_OK) == 0))
		die("cannot write to %s; check the disk, or choose another BUILD_DIR", state);

	const struct makefiles *makefiles = makefiles_scan(&words);
	unsigned elsewhere =
		VAR_READ_ONLY | VAR_IN_MAKE | VAR_IN_RECIPE | VAR_LIST | VAR_WITH_HOST_CODE;
	printf("kmk-pid := %ld<NL>", (long)getppid());
	print_names("kmk-lists", variables_with(VAR_LIST, 0));
	print_names("kmk-inputs", variables_with(0, elsewhere));
	print_names("kmk-host-names", variables_with(VAR_WITH_HOST_CODE, 0));
	print_names("kmk-place-names", variables_with(VAR_IN_RECIPE | VAR_IN_MAKE, 0));
	print_names("kmk-exported", exported_names(makefiles));
	print_names("kmk-unexported", makefiles->unexported);
	print_names("kmk-target-variables", plain_names(&makefiles->target_variables));
	print_names("kmk-file-variables", plain_names(&makefiles->file_variables));
	return 0;
}

static const char *fact_value(struct plan *plan, const char *variable)
{
	const struct toolkit *toolkit = &plan->toolkit;

	if (equal(variable, "KERNELS_CUDA_VERSION"))
		return toolkit->problem ? ""
		                        : format("%d.%d", toolkit->release / 1000,
		                                 toolkit->release % 1000 / 10);
	choice_make(&plan->choice);

	struct list names = archs_names(&plan->choice.archs);
	return equal(variable, "KERNELS_ARCHS") ? list_join(&names, " ")
	                                        : format("%d", plan->choice.archs.items[0].number);
}

/* Whatever is wrong, the plan that follows finds it again and reports it. */
int query_fact(const char *path, const char *variable)
{
	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);

	struct request *request = request_load(path);
	request_complete(request);
	puts(fact_value(plan_begin(request), variable));
	unlink(request->path);
	return 0;
}
