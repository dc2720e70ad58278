#include "check/compare.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "check/kernel_name.h"

const char *const change_names[CHANGE_KINDS] = {"registers",    "stack",     "shared", "spills",
                                                "instructions", "code_size", "params", "launch",
                                                "removed",      "added"};

/* How far among its namesakes an equal kernel is sought. */
enum { COMPARE_MOST_TRIES = 256 };

/* One kernel for one arch. */
struct compare_item {
	const char *arch;
	const struct kernel *kernel;
	bool relocatable;
	struct compare_item *namesake,
		*last;                /* the next of its name and arch; in the first, the last */
	struct compare_item *partner; /* on the other side, or NULL */
};

struct compare_index {
	struct list keys, archs;
	struct map items;
};

static void compare_add(struct changes *changes, struct change change)
{
	changes->items = grow(changes->items, changes->count, sizeof(change));
	changes->items[changes->count++] = change;
}

/* Kernels go by their stable names. Static kernels from different sources may share one. */
static void compare_index_image(struct compare_index *index, const struct image *image)
{
	const char *arch = image_arch_name(image);

	if (!image->kernel_count && image->kind <= IMAGE_PTX)
		return;
	list_add_new(&index->archs, arch);
	for (size_t k = 0; k < image->kernel_count; k++) {
		char *key = concat(arch, " ", kernel_stable_name(image->kernels[k].name), NULL);
		struct compare_item *twin = map_get(&index->items, key);

		/* An archive that holds its device link has it twice; the linked one runs. */
		if (twin && image->relocatable && !twin->relocatable)
			continue;
		struct compare_item *item = allocate(sizeof(*item));
		*item = (struct compare_item){
			arch, &image->kernels[k], image->relocatable, NULL, item, NULL};
		if (twin) {
			twin->last = twin->last->namesake = item;
			continue;
		}
		map_put(&index->items, key, item);
		list_add(&index->keys, key);
	}
}

static struct compare_index compare_index(const struct input *input)
{
	struct compare_index index = {0};

	for (int relocatable = 0; relocatable < 2; relocatable++)
		for (size_t i = 0; i < input->count; i++)
			if (input->images[i].relocatable == relocatable)
				compare_index_image(&index, &input->images[i]);
	list_sort(&index.keys);
	return index;
}

static void compare_amount(struct changes *changes, struct change change, enum change_kind kind,
                           long old, long new)
{
	change.kind = kind;
	change.old_amount = old;
	change.new_amount = new;
	/* A stack that has lost its bound may be any size. */
	change.worse = old != UNKNOWN && (new > old || (new == UNKNOWN &&kind == CHANGE_STACK));
	if (old != new &&old != UNKNOWN)
		compare_add(changes, change);
}

static bool compare_same_params(const struct kernel *old, const struct kernel *new)
{
	for (size_t i = 0; i < old->param_count && i < new->param_count; i++)
		if (old->params[i].size != new->params[i].size ||
		    old->params[i].offset != new->params[i].offset)
			return false;
	return old->param_count == new->param_count;
}

static char *compare_launch_text(const struct kernel *kernel)
{
	const int *block = kernel->block, *cluster = kernel->cluster;
	struct list parts = {0};

	if (kernel->max_threads > 0)
		list_add(&parts, format("up to %d threads", kernel->max_threads));
	if (block[0] > 0)
		list_add(&parts, format("block %dx%dx%d", block[0], block[1], block[2]));
	if (cluster[0] > 0)
		list_add(&parts, format("cluster %dx%dx%d", cluster[0], cluster[1], cluster[2]));
	return parts.count ? list_join(&parts, ", ") : copy_text("any");
}

static bool compare_shapes_differ(const int old[3], const int new[3])
{
	return old[0] != UNKNOWN && new[0] != UNKNOWN &&memcmp(old, new, 3 * sizeof(*old)) != 0;
}

/* It is worse if a launch that worked may now fail. */
static void compare_launch(struct changes *changes, struct change change, const struct kernel *old,
                           const struct kernel *new)
{
	bool bound = old->max_threads != UNKNOWN && new->max_threads != UNKNOWN &&
	             old->max_threads != new->max_threads;
	bool block = compare_shapes_differ(old->block, new->block);
	bool cluster = compare_shapes_differ(old->cluster, new->cluster);

	if (!bound && !block && !cluster)
		return;
	change.kind = CHANGE_LAUNCH;
	change.old_text = compare_launch_text(old);
	change.new_text = compare_launch_text(new);
	change.worse = cluster || (block && new->block[0]) ||
	               (bound && new->max_threads &&new->max_threads <
	                                 (old->max_threads ? old->max_threads : 1024));
	compare_add(changes, change);
}

static void compare_kernels(struct changes *changes, struct change change,
                            const struct compare_item *before, const struct compare_item *after)
{
	const struct kernel *old = before->kernel, *new = after->kernel;

	changes->compared++;
	compare_amount(changes, change, CHANGE_REGISTERS, old->registers, new->registers);
	compare_amount(changes, change, CHANGE_STACK, before->relocatable ? old->frame : old->stack,
	               after->relocatable ? new->frame : new->stack);
	compare_amount(changes, change, CHANGE_SHARED, old->shared, new->shared);
	compare_amount(changes, change, CHANGE_SPILLS, old->spills, new->spills);
	compare_amount(changes, change, CHANGE_INSTRUCTIONS, old->instructions, new->instructions);
	compare_amount(changes, change, CHANGE_CODE_SIZE, old->code_size, new->code_size);
	compare_launch(changes, change, old, new);
	if (compare_same_params(old, new))
		return;
	change.kind = CHANGE_PARAMS;
	change.old_text = kernel_layout(old);
	change.new_text = kernel_layout(new);
	change.worse = true;
	compare_add(changes, change);
}

/* Notes what `from` has and `to` lacks, and compares the rest if `from` is the old one. */
static void compare_indexes(struct changes *changes, const char *path, enum change_kind kind,
                            const struct compare_index *from, const struct compare_index *to)
{
	struct change change = {.kind = kind, .path = path, .worse = kind == CHANGE_REMOVED};

	for (size_t i = 0; i < from->archs.count; i++) {
		change.arch = from->archs.items[i];
		if (!list_has(&to->archs, change.arch))
			compare_add(changes, change);
	}
	for (size_t i = 0; i < from->keys.count; i++) {
		for (const struct compare_item *item = map_get(&from->items, from->keys.items[i]);
		     item; item = item->namesake) {
			change.arch = item->arch;
			change.kernel = item->kernel->name;
			if (item->partner && kind == CHANGE_REMOVED)
				compare_kernels(changes, change, item, item->partner);
			else if (!item->partner && list_has(&to->archs, item->arch))
				compare_add(changes, change);
		}
	}
}

static bool compare_are_alike(const struct compare_item *old, const struct compare_item *new)
{
	struct changes trial = {0};

	compare_kernels(&trial, (struct change){0}, old, new);
	free(trial.items);
	return !trial.count;
}

/* Two builds may link their sources in another order, so equal namesakes are paired first. */
static void compare_pair(struct compare_item *olds, struct compare_item *news)
{
	bool several = news && (olds->namesake || news->namesake);

	for (int any = !several; any < 2; any++) {
		struct compare_item *unpaired = news;

		for (struct compare_item *old = olds; old; old = old->namesake) {
			size_t tries = 0;

			while (unpaired && unpaired->partner)
				unpaired = unpaired->namesake;
			for (struct compare_item *new = unpaired;
			     new && !old->partner &&tries++ < COMPARE_MOST_TRIES;
			     new = new->namesake) {
				if (new->partner || !(any || compare_are_alike(old, new)))
					continue;
				old->partner = new;
				new->partner = old;
			}
		}
	}
}

static void compare_inputs(struct changes *changes, const struct input *old,
                           const struct input *new)
{
	struct compare_index before = compare_index(old), after = compare_index(new);

	for (size_t i = 0; i < before.keys.count; i++)
		compare_pair(map_get(&before.items, before.keys.items[i]),
		             map_get(&after.items, before.keys.items[i]));
	compare_indexes(changes, new->path, CHANGE_REMOVED, &before, &after);
	compare_indexes(changes, new->path, CHANGE_ADDED, &after, &before);
}

/* How many parts at their ends two paths share. */
static size_t compare_kinship(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), parts = 0;

	for (;; i--, j--) {
		bool a_starts = !i || a[i - 1] == '/', b_starts = !j || b[j - 1] == '/';

		parts += a_starts && b_starts;
		if (!i || !j || a[i - 1] != b[j - 1])
			return parts;
	}
}

/* The file whose path ends most like this one, or the count if there is none. */
static size_t compare_nearest(const struct subjects *among, const char *path)
{
	size_t nearest = among->count, best = 0;

	for (size_t i = 0; i < among->count; i++) {
		size_t kinship = compare_kinship(among->items[i].path, path);

		if (kinship > best) {
			best = kinship;
			nearest = i;
		}
	}
	return nearest;
}

static bool compare_binary(const struct subjects *old, const struct subjects *new,
                           struct changes *changes)
{
	const struct subjects *one = old->is_binary ? old : new, *many = old->is_binary ? new : old;
	size_t index = many->count == 1 ? 0 : compare_nearest(many, one->items[0].path);

	if (index < many->count)
		compare_inputs(changes, &old->items[old == many ? index : 0],
		               &new->items[new == many ? index : 0]);
	return index < many->count;
}

static const char *compare_absence(const struct subjects *subjects, const char *path)
{
	for (size_t i = 0; i < subjects->unbuilt.count; i++)
		if (compare_kinship(subjects->unbuilt.items[i], path))
			return "not built";
	return NULL;
}

bool compare_subjects(const struct subjects *old, const struct subjects *new,
                      struct changes *changes)
{
	if (old->is_binary || new->is_binary)
		return compare_binary(old, new, changes);
	bool *paired = allocate(new->count * sizeof(*paired));
	bool both_alone = old->count == 1 && new->count == 1 && !old->is_build && !new->is_build;

	for (size_t i = 0; i < old->count; i++) {
		const char *path = old->items[i].path;
		size_t j = both_alone ? 0 : compare_nearest(new, path);

		if (j < new->count &&
		    (both_alone || compare_nearest(old, new->items[j].path) == i)) {
			paired[j] = true;
			compare_inputs(changes, &old->items[i], &new->items[j]);
		} else {
			compare_add(changes, (struct change){.kind = CHANGE_REMOVED,
			                                     .path = path,
			                                     .new_text = compare_absence(new, path),
			                                     .worse = true});
		}
	}
	for (size_t j = 0; j < new->count; j++)
		if (!paired[j])
			compare_add(changes, (struct change){.kind = CHANGE_ADDED,
			                                     .path = new->items[j].path,
			                                     .old_text = compare_absence(
								     old, new->items[j].path)});
	free(paired);
	return true;
}
