/* A dependency file gives each path once, and never an empty one. */
#include "compiler/depfile.h"
#include "text.h"

static void fuzz_text(char *text)
{
	for (enum depfile_writer writer = WRITTEN_BY_NVCC; writer <= WRITTEN_BY_LINKER; writer++) {
		struct list paths = depfile_parse(text, writer);
		size_t count = paths.count;

		list_sort(&paths);
		require(paths.count == count && !list_has(&paths, ""));
	}
}
