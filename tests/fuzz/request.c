/* Any text as a request, and as one value in it, which must not become two. */
#include "build/request.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct buffer nested = {0};

	buffer_add(&nested, "kmk-request 1");
	request_add(&nested, ".note", text);
	require(request_parse(nested.data) && request.count == 1);
	if (request_parse(text)) {
		for (size_t i = 0; i < request.count; i++)
			require(request_variable(request.variables[i]->name)->origin >=
			        request.variables[i]->origin);
		make_has_option("nqt");
		request_number(".stale");
	}
	/* Nothing may point into this run's memory. */
	request_parse(copy_text(""));
	request.variables = NULL;
}
