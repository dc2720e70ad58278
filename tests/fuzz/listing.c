/* Seeds: *.ptx */
#include "analysis/listing_diff.h"
#include "base/memory.h"
#include "fuzz.h"
#include "image/ptx.h"

/* Reading a difference's rows without the added ones must give the old listing's length back. */
static void compare(struct listing *old, struct listing *new)
{
	struct listing_diff diff = listing_compare(old, new, false);
	size_t olds = 0, news = 0;

	for (size_t i = 0; i < diff.count; i++) {
		olds += diff.rows[i].mark != '+';
		news += diff.rows[i].mark != '-';
		free(listing_opcode(diff.rows[i].line));
	}
	if (olds != old->count || news != new->count)
		abort();
	free(diff.rows);
	listing_borrow_positions(new, old);
}

static void read_ptx(struct span text)
{
	struct image image;

	if (ptx_describe(text, &image))
		return;
	if (!ptx_read(text, &image) && image.kernel_count) {
		struct listing *listings = allocate(image.kernel_count * sizeof(*listings));

		for (size_t i = 0; i < image.kernel_count; i++)
			listings[i].symbol = image.kernels[i].name;
		listings_read_ptx(text, &image, listings);
		compare(&listings[0], &listings[image.kernel_count - 1]);
		for (size_t i = 0; i < image.kernel_count; i++)
			listing_free(&listings[i]);
		free(listings);
	}
	image_free(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct listing listings[] = {{.symbol = "old"}, {.symbol = "new"}};
	char *text = copy_span((const char *)data, size);

	listings_read_sass(text, listings, COUNT_OF(listings));
	compare(&listings[0], &listings[1]);
	listing_free(&listings[0]);
	listing_free(&listings[1]);
	free(text);
	read_ptx((struct span){data, size});
	return 0;
}
