/* Seeds: *.a */
#include "image/archive.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (span_starts((struct span){data, size}, ARCHIVE_MAGIC))
		fuzz_binary((struct span){data, size});
	thin_archive_paths((struct span){data, size});
	return 0;
}
