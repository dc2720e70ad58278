/* Seeds: *.fatbin */
#include "fuzz.h"
#include "image/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fatbin_walk walk = {.visit = fuzz_image};

	if (fatbin_walk((struct span){data, size}, &walk))
		embedded_search((struct span){data, size}, &walk);
	return 0;
}
