/* Any text as a request, and as one value in it, which must not become two. */
#include "config/request.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct buffer nested = {0};

	buffer_add(&nested, "kmk-request 2");
	struct plan_facts facts = {0};
	list_add(&facts.notes, text);
	buffer_add(&nested, request_entries(&facts));

	const struct request *request = request_parse(nested.data);
	require(request && !request->count && request->planned.notes.count == 1);
	if ((request = request_parse(text))) {
		for (size_t i = 0; i < request->count; i++)
			require(request_variable(request, request->variables[i]->name)->origin >=
			        request->variables[i]->origin);
		request_has_option(request, "nqt");
	}
}
