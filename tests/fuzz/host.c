/* Seeds: *.o *.so */
#include "base/memory.h"
#include "base/path.h"
#include "fuzz.h"
#include "image/elf.h"

static char *copy_of(const uint8_t *data, size_t size)
{
	return memcpy(reallocate(NULL, size), data, size);
}

/*
 * A wheel drops folders from the run path, and an install replaces a part of it. The last name in
 * it may also be a symbol's, so that must stay.
 */
static void edit_run_path(const struct linkage *linkage, const uint8_t *data, size_t size)
{
	const char *old = linkage->run_path, *colon = strchr(old, ':'), *name = path_base(old);
	size_t name_at = linkage->run_path_at + (size_t)(name - old);
	bool apart = linkage->entry_at > linkage->run_path_at + strlen(old);
	char *copy = copy_of(data, size);

	linkage_set_run_path(linkage, (unsigned char *)copy, colon ? colon + 1 : "");
	if (apart && !strchr(name, ':') && !equal(copy + name_at, name))
		abort();
	free(copy);
	copy = copy_of(data, size);
	if (strlen(old) >= strlen("$ORIGIN/.."))
		linkage_set_run_path(linkage, (unsigned char *)copy, "$ORIGIN/..");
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
