/* Seeds: *.ptx */
#include "image/ptx.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {data, size};
	struct image image;

	if (ptx_likeness(text) == PTX_LIKE && !ptx_describe(text, &image))
		fuzz_image(&image, NULL);
	return 0;
}
