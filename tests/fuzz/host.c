/* Seeds: *.o *.so */
#include "base/memory.h"
#include "fuzz.h"
#include "image/linkage.h"

static char *copy_of(const uint8_t *data, size_t size)
{
	return memcpy(reallocate(NULL, size), data, size);
}

/* A wheel shortens the run path, and an install replaces a part of it. Both work in place. */
static void edit_run_path(const struct linkage *linkage, const uint8_t *data, size_t size)
{
	const char *last = strrchr(linkage->run_path, ':');
	char *copy = copy_of(data, size);

	linkage_set_run_path(linkage, (unsigned char *)copy, last ? last + 1 : "");
	if (last && !equal(copy + linkage->run_path_at, last + 1) && last[1])
		abort();
	free(copy);
	copy = copy_of(data, size);
	run_path_replace(copy, size, "$ORIGIN/////", "$ORIGIN/..");
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct linkage linkage;

	fuzz_binary((struct span){data, size});
	linkage_read((struct span){data, size}, &linkage);
	for (size_t i = 0; i < linkage.count; i++) {
		const struct import *import = &linkage.imports[i];

		if (import->name ? !*import->name : !import->version)
			abort();
		free(copy_text(import->version ? import->version : import->name));
	}
	if (linkage.run_path)
		edit_run_path(&linkage, data, size);
	free(linkage.imports);
	return 0;
}
