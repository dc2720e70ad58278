/* Seeds: *.json */
#include "analysis/baseline.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct json_value root;

	json_is_likely(data, size);
	free(json_parse(data, size, &root));
	free(baseline_check_schema(&root));
	const struct json_value *files = json_member(&root, "files");
	for (size_t i = 0; i < files->count; i++) {
		struct input input;

		free(baseline_read_file(&files->items[i], &input));
		input_close(&input);
	}
	json_free(&root);
	return 0;
}
