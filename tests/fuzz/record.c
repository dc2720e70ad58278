/* A record's lines, with and without the seal that guards them. */
#include "state/record.h"
#include "base/sealed.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct record record;
	struct buffer printed = {0};
	struct stamped again = {0};

	sealed_open(copy_text(text), strlen(text), "kmk-record 1");
	if (!record_parse(text, &record))
		return;
	require(record.file && status_name(record.status));
	stamped_print(&printed, "input", &record.inputs);
	char *lines = buffer_text(&printed);
	for (const char *value; sealed_next(&lines, &value);)
		require(stamped_parse(&again, value));
	require(again.count == record.inputs.count);
	for (size_t i = 0; i < again.count; i++)
		require(equal(again.items[i].path, record.inputs.items[i].path) &&
		        again.items[i].stamp.content == record.inputs.items[i].stamp.content);
}
