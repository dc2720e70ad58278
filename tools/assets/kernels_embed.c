/* Written by kernels.mk. The assembler reads the images themselves. */
#include "kernels_embed.h"

#include <string.h>

/* @BYTES@ */
static const struct kernels_image kernels_images[] = {
	/* @IMAGES@ */
	{NULL, NULL, NULL, NULL, NULL, NULL, 0},
};

/* The GPUs that each image runs on, best image first. */
static const struct kernels_offer {
	const struct kernels_image *image;
	int first, last;
} kernels_offers[] = {
	/* @OFFERS@ */
	{NULL, 0, 0},
};

/* A shared library keeps to its own images, whatever else the program has loaded. */
#define KERNELS_OWN_ __attribute__((visibility("protected")))

KERNELS_OWN_ const struct kernels_image *kernels_find(const char *name, int major, int minor)
{
	const struct kernels_offer *offer = kernels_offers;

	if (major < 0 || major > 999 || minor < 0 || minor > 9)
		return NULL;
	for (; offer->image; offer++)
		if (offer->first <= major * 10 + minor && major * 10 + minor <= offer->last &&
		    strcmp(offer->image->name, name) == 0)
			break;
	return offer->image;
}

KERNELS_OWN_ const struct kernels_image *kernels_file(const char *file)
{
	const struct kernels_image *image = kernels_images;

	while (image->file && strcmp(image->file, file) != 0)
		image++;
	return image->file ? image : NULL;
}

KERNELS_OWN_ const char *kernels_skipped(const char *name)
{
	const struct kernels_image *image = kernels_images;

	while (image->file && !(image->skipped && strcmp(image->name, name) == 0))
		image++;
	return image->skipped;
}

KERNELS_OWN_ const struct kernels_image *kernels_at(size_t index)
{
	const size_t rows = sizeof(kernels_images) / sizeof(kernels_images[0]);

	return index < rows && kernels_images[index].file ? &kernels_images[index] : NULL;
}
