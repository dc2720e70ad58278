/* The copies of a text for the probe, and the file of signatures with what is written from it. */
#include "bindings/probe.h"
#include "text.h"

static const char *quote(const char *text)
{
	return text;
}

static void fuzz_text(char *text)
{
	struct buffer source = {text, strlen(text), strlen(text) + 1}, slice = text_slice(&source);
	struct signatures all = {0}, again = {0};

	text_for_probe(&slice, false);
	text_for_probe(&source, true);
	if (signatures_parse(&all, text, source.size))
		return;
	signatures_link(&all);
	bindings_c_header(&all);
	bindings_rust(&all, quote);
	bindings_python(&all, quote);

	/* What is written from a file that was taken is taken too. */
	const char *written = signatures_json(&all);
	require(!signatures_parse(&again, written, strlen(written)));
}
