/* Seeds: *.o *.so */
#include "fuzz.h"
#include "image/linkage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct linkage linkage;

	fuzz_binary((struct span){data, size});
	linkage_read((struct span){data, size}, &linkage);
	free(linkage.imports);
	return 0;
}
