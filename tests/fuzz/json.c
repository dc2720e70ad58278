/* Seeds: *.json */
#include "check/saved.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct value root;

	value_is_likely(data, size);
	free(value_parse(data, size, &root));
	free(saved_check_schema(&root));
	const struct value *files = value_get(&root, "files");
	for (size_t i = 0; i < files->count; i++) {
		struct input input;

		free(saved_read_file(&files->items[i], &input));
		input_close(&input);
	}
	value_free(&root);
	return 0;
}
