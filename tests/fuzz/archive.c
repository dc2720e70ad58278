/* Seeds: *.a */
#include "image/archive.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (span_starts((struct span){data, size}, ARCHIVE_MAGIC))
		fuzz_binary((struct span){data, size});

	struct list paths = thin_archive_paths((struct span){data, size});
	for (size_t i = 0; i < paths.count; i++)
		free((char *)paths.items[i]);
	free(paths.items);
	return 0;
}
