/* What the targets share. tests/fuzz/run builds each .c file here as a libFuzzer program. */
#ifndef KMK_FUZZ_H
#define KMK_FUZZ_H

#include <stdlib.h>

#include "analysis/input.h"
#include "base/json.h"
#include "image/contents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline bool fuzz_name(const char *symbol, const void *context)
{
	(void)context;
	return equal(symbol, "sought");
}

/* Reads an image, and touches all that the commands would show of it. */
static inline void fuzz_image(const struct image *found, void *context)
{
	struct image image = *found;
	struct scratch scratch = {0};
	struct buffer text = {0};
	struct peek peek = {0};

	(void)context;
	free(image_member(&image));
	free(image_arch_name(&image));
	/* A claim of 1 GB is allowed, and under ASan it costs the time of thousands of runs. */
	if (image.pack_size > 16 << 20 && image.pack_size <= IMAGE_SIZE_LIMIT)
		return;
	peek_may_hold(&peek, &image, fuzz_name, NULL);
	peek_finish(&peek);
	if (!image_read(&image, &scratch)) {
		for (size_t i = 0; i < image.kernel_count; i++) {
			const struct kernel *kernel = &image.kernels[i];
			struct occupancy occupancy = kernel_occupancy(&image, kernel, 0, 0);

			if (occupancy.blocks < 0 || occupancy.warps > occupancy.max_warps)
				abort();
			if (kernel->footprint > image.size)
				abort();
			json_add_string(&text, kernel->name);
			buffer_add_printable(&text, kernel->name);
		}
	}
	buffer_free(&text);
	image_free(&image);
	free(scratch.data);
}

static inline void fuzz_symbol(const struct host_symbol *symbol, void *context)
{
	(void)context;
	free(copy_text(symbol->name));
}

/* The whole file, by way of everything that kmk asks of one. */
static inline void fuzz_binary(struct span bytes)
{
	container_images(bytes, SCOPE_FINAL, fuzz_image, NULL);
	container_images(bytes, SCOPE_ALL, fuzz_image, NULL);
	container_symbols(bytes, fuzz_symbol, NULL);
}

#endif
