/* Seeds: *.cubin */
#include "image/cubin.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image;

	if (!cubin_describe((struct span){data, size}, &image))
		fuzz_image(&image, NULL);
	return 0;
}
