/* What is read from the text of a project's makefile. */
#include <ctype.h>

#include "config/request.h"
#include "goal/guard.h"
#include "harness/private.h"
#include "ship/make_text.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct list *makefiles = &request.make.makefiles, sources = {0};

	list_add(makefiles, scratch_file("Makefile", concat("$(known)\n", text, NULL)));

	/* The names go into cargo's instructions, a line each. */
	struct list names = makefile_variables(makefiles);
	require(list_has(&names, "known"));
	for (size_t i = 0; i < names.count; i++)
		for (const char *at = names.items[i]; *at; at++)
			require(isalnum((unsigned char)*at) || *at == '_');

	/* Whatever the makefile says, the last line guards the source. */
	list_add(&sources, path_join(scratch, "k.cu"));
	struct list lines = guard_lines(&sources);
	require(lines.count && strstr(lines.items[lines.count - 1], "%.cu "));

	for (const char *line; (line = next_line(&text));) {
		const char *directive = private_export_directive(line);

		require(!directive || strcasestr(directive, "export"));
	}
}
