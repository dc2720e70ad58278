#include "analysis/breakdown.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

/* Hands out an image's stored bytes in step with its unpacked ones, so that rounding loses none. */
struct breakdown_cursor {
	const struct image *image;
	uint64_t size, stored; /* handed out so far */
};

static struct part breakdown_take(struct breakdown_cursor *cursor, uint64_t size, size_t count)
{
	const struct image *image = cursor->image;
	uint64_t before = cursor->stored;

	size = size < image->size - cursor->size ? size : image->size - cursor->size;
	cursor->size += size;
	if (image->size)
		cursor->stored = (uint64_t)((double)image->stored_size *
		                            ((double)cursor->size / (double)image->size));
	return (struct part){NULL, cursor->stored - before, size, count};
}

void part_grow(struct part *part, struct part more)
{
	part->stored += more.stored;
	part->size += more.size;
	part->count += more.count;
}

/* Returns whether the part is new, and so has borrowed the name. */
static bool breakdown_count(struct parts *parts, const char *name, struct part more)
{
	struct part *part = map_get(&parts->by_name, name);
	bool is_new = !part;

	if (is_new) {
		part = allocate(sizeof(*part));
		part->name = name;
		map_put(&parts->by_name, name, part);
		parts->items = grow(parts->items, parts->count, sizeof(struct part *));
		parts->items[parts->count++] = part;
	}
	part_grow(part, more);
	return is_new;
}

static void breakdown_count_owned(struct parts *parts, char *name, struct part more)
{
	if (!breakdown_count(parts, name, more))
		free(name);
}

static void breakdown_count_other(struct breakdown *breakdown, const char *name, struct part more)
{
	if (!more.stored && !more.size)
		return;
	breakdown_count(&breakdown->templates, name, more);
	breakdown_count(&breakdown->kernels, name, more);
}

/* Static kernels of one name may be different code, which their sizes nearly always tell. */
static bool breakdown_is_repeat(struct map *seen, const char *arch, const struct kernel *kernel)
{
	char *name = kernel_unhashed_symbol(kernel->name);
	char *key = format("%s %ld %ld %016" PRIx64, arch, kernel->instructions, kernel->registers,
	                   hash_text(0, name));
	bool is_repeat = map_get(seen, key);

	free(name);
	if (is_repeat)
		free(key);
	else
		map_mark(seen, key);
	return is_repeat;
}

static void breakdown_add_kernels(struct breakdown *breakdown, const struct image *image,
                                  const char *arch, struct map *seen)
{
	struct breakdown_cursor cursor = {.image = image};

	for (const struct kernel *kernel = image->kernels;
	     kernel != END_OF(image->kernels, image->kernel_count); kernel++) {
		struct part part = breakdown_take(&cursor, kernel->footprint, 1);

		breakdown_count_owned(&breakdown->templates, kernel_template_name(kernel->name),
		                      part);
		breakdown_count(&breakdown->kernels, kernel->name, part);
		if (breakdown_is_repeat(seen, arch, kernel)) {
			breakdown_count(&breakdown->duplicates, kernel->name, part);
			part_grow(&breakdown->wasted, part);
		}
	}
	for (size_t i = 0; i < image->function_count; i++)
		breakdown_count_other(breakdown, PART_FUNCTIONS,
		                      breakdown_take(&cursor, image->functions[i].footprint, 0));
	breakdown_count_other(breakdown, image->kind > IMAGE_PTX ? PART_UNREADABLE : PART_REST,
	                      (struct part){NULL, image->footprint - cursor.stored,
	                                    image->size - cursor.size, 0});
}

void breakdown_add(struct breakdown *breakdown, const struct input *input)
{
	struct map seen = {0};

	for (const struct image *image = input->images;
	     image != END_OF(input->images, input->count); image++) {
		struct part whole = {NULL, image->footprint, image->size, 1};
		char *plain = image_arch_name(image), *member = image_member(image);
		char *arch = concat(
			plain, image->relocatable && image->kind != IMAGE_LTO ? " relocatable" : "",
			NULL);

		part_grow(&breakdown->total, whole);
		breakdown_count(&breakdown->files, input->path, whole);
		breakdown_count_owned(&breakdown->members,
		                      member ? format("%s(%s)", input->path, member)
		                             : copy_text(input->path),
		                      whole);
		breakdown_add_kernels(breakdown, image, arch, &seen);
		breakdown_count_owned(&breakdown->archs, arch, whole);
		free(plain);
		free(member);
	}
	for (size_t i = 0; i < seen.capacity; i++)
		free((char *)seen.slots[i].key);
	map_free(&seen);
}

static int breakdown_order(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return a->stored != b->stored ? (a->stored < b->stored ? 1 : -1) : strcmp(a->name, b->name);
}

void breakdown_sort(struct breakdown *breakdown)
{
	struct parts *divisions[] = {&breakdown->files,   &breakdown->archs,
	                             &breakdown->members, &breakdown->templates,
	                             &breakdown->kernels, &breakdown->duplicates};

	for (size_t i = 0; i < COUNT_OF(divisions); i++)
		if (divisions[i]->count)
			qsort(divisions[i]->items, divisions[i]->count, sizeof(struct part *),
			      breakdown_order);
}
