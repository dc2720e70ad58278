/* Seeds: *.o *.so */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_binary((struct span){data, size});
	return 0;
}
