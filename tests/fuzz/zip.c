/* Seeds: *.whl */
#include "image/zip.h"
#include "analysis/operand.h"
#include "fuzz.h"

/* A claim of 1 GB is allowed, and under ASan it costs the time of thousands of runs. */
static const char *refuse_large(const struct zip_member *member, void *context)
{
	(void)context;
	return member->size > 1 << 20 && member->size <= IMAGE_SIZE_LIMIT ? "large" : NULL;
}

static void drop(struct input *input, void *context)
{
	(void)context;
	free((char *)input->path);
	input_close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char path[] = "k.whl";
	struct bundle_walk walk = {.scope = SCOPE_ALL, .visit = drop};
	struct span bytes = {data, size};
	const char *problem = zip_walk(bytes, refuse_large, NULL);

	if (problem && equal(problem, "large"))
		return 0;
	if (bundle_walk_wheel(path, bytes, &walk) && walk.failed != path)
		free((char *)walk.failed);
	return 0;
}
