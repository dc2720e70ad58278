#include "image/image.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"

struct image image_plain(enum image_kind kind, struct span bytes)
{
	return (struct image){.kind = kind,
	                      .stored = bytes,
	                      .size = bytes.size,
	                      .pack_size = bytes.size,
	                      .stored_size = bytes.size,
	                      .footprint = bytes.size};
}

size_t image_function_count(const struct image *image)
{
	return image->kernel_count + image->function_count;
}

const struct kernel *image_function(const struct image *image, size_t index)
{
	return index < image->kernel_count ? &image->kernels[index]
	                                   : &image->functions[index - image->kernel_count];
}

struct kernel *image_add(struct image *image, bool is_kernel, char *name)
{
	struct kernel **items = is_kernel ? &image->kernels : &image->functions;
	size_t *count = is_kernel ? &image->kernel_count : &image->function_count;

	*items = grow(*items, *count, sizeof(**items));
	(*items)[*count] = (struct kernel){.name = name,
	                                   .registers = UNKNOWN,
	                                   .stack = UNKNOWN,
	                                   .frame = UNKNOWN,
	                                   .spills = UNKNOWN,
	                                   .shared = UNKNOWN,
	                                   .local = UNKNOWN,
	                                   .barriers = UNKNOWN,
	                                   .code_size = UNKNOWN,
	                                   .instructions = UNKNOWN};
	return &(*items)[(*count)++];
}

void image_find_toolkit(struct image *image, struct span text)
{
	const unsigned char *end = text.data + text.size;
	const unsigned char *at = memmem(text.data, text.size, "tools, release ", 15);
	size_t size = 0;

	at = at ? memmem(at, (size_t)(end - at), ", V", 3) : NULL;
	if (!at)
		return;
	for (at += 3; at < end && (isdigit(*at) || *at == '.'); at++)
		if (size + 1 < sizeof(image->toolkit))
			image->toolkit[size++] = (char)*at;
	image->toolkit[size] = '\0';
}

static void image_free_kernels(struct kernel *kernels, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(kernels[i].name);
		free(kernels[i].params);
	}
	free(kernels);
}

void image_free(struct image *image)
{
	image_free_kernels(image->kernels, image->kernel_count);
	image_free_kernels(image->functions, image->function_count);
	free(image->unresolved);
	image->unresolved = NULL;
	image->kernels = image->functions = NULL;
	image->kernel_count = image->function_count = 0;
}
