/* What is read from the text of a project's makefile. */
#include <ctype.h>

#include "config/request.h"
#include "goal/prerequisites.h"
#include "ship/make_text.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct request *request = request_parse(copy_text("kmk-request 2\n"));
	struct list *makefiles = &request->make.makefiles, sources = {0};

	list_add(makefiles, scratch_file("Makefile", concat("$(known)\n", text, NULL)));

	/* The names go into cargo's instructions, a line each. */
	struct list names = makefile_variables(makefiles);
	require(list_has(&names, "known"));
	for (size_t i = 0; i < names.count; i++)
		for (const char *at = names.items[i]; *at; at++)
			require(isalnum((unsigned char)*at) || *at == '_');

	/* Whatever the makefile says, the last line guards the source. */
	list_add(&sources, path_join(scratch, "k.cu"));
	struct list lines = guard_lines(request, &sources);
	require(lines.count && strstr(lines.items[lines.count - 1], "%.cu "));

	/* Make evaluates the exported names, so none may be more than a name or a reference. */
	struct makefiles *scanned = request_makefiles(request);
	struct map targets = {0};
	for (size_t i = 0; i < scanned->exported.count; i++)
		require(is_shell_name(scanned->exported.items[i]) ||
		        strstr(scanned->exported.items[i], "$("));
	require(makefiles_use_variable(scanned, "known", ".flags"));
	require(!makefiles_only_build_kernels(scanned, &(struct list){0}, &targets));
}
