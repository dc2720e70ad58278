#include "analysis/compare.h"

#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* How far among its namesakes an equal kernel is sought. */
enum { PAIRING_MOST_TRIES = 256 };

/* One kernel for one arch. Static kernels from different sources may share a name. */
struct pairing_item {
	const char *arch;
	struct placed_kernel placed;
	struct pairing_item *namesake; /* the next with its name and arch */
	struct pairing_item *last;     /* of them; kept in the first */
	struct pairing_item *partner;  /* on the other side */
};

struct pairing_index {
	struct list keys, archs;
	struct map firsts;
};

bool kernels_take_same_params(const struct kernel *old, const struct kernel *new)
{
	for (size_t i = 0; i < old->param_count && i < new->param_count; i++)
		if (old->params[i].size != new->params[i].size ||
		    old->params[i].offset != new->params[i].offset)
			return false;
	return old->param_count == new->param_count;
}

static void pairing_index_image(struct pairing_index *index, const struct image *image)
{
	const char *arch = image_arch_name(image);

	if (!image->kernel_count && image->kind <= IMAGE_PTX)
		return;
	list_add_new(&index->archs, arch);
	for (size_t k = 0; k < image->kernel_count; k++) {
		char *key = concat(arch, " ", kernel_stable_name(image->kernels[k].name), NULL);
		struct pairing_item *first = map_get(&index->firsts, key);

		/* An archive that holds its device link has it twice; the linked one runs. */
		if (first && image->relocatable && !first->placed.image->relocatable)
			continue;
		struct pairing_item *item = allocate(sizeof(*item));
		*item = (struct pairing_item){arch, {image, &image->kernels[k]}, NULL, item, NULL};
		if (first) {
			first->last = first->last->namesake = item;
		} else {
			map_put(&index->firsts, key, item);
			list_add(&index->keys, key);
		}
	}
}

static struct pairing_index pairing_index(const struct input *input)
{
	struct pairing_index index = {0};

	for (int relocatable = 0; relocatable < 2; relocatable++)
		for (size_t i = 0; i < input->count; i++)
			if (input->images[i].relocatable == relocatable)
				pairing_index_image(&index, &input->images[i]);
	list_sort(&index.keys);
	return index;
}

/* A baseline from an older kmk has no counts of instructions. */
static bool pairing_are_alike(const struct kernel *old, const struct kernel *new)
{
	return old->registers == new->registers && old->stack == new->stack &&
	       old->shared == new->shared && old->spills == new->spills &&
	       old->max_threads == new->max_threads &&
	       (old->instructions == new->instructions || old->instructions == UNKNOWN) &&
	       kernels_take_same_params(old, new);
}

static void pairing_match(struct pairing_item *olds, struct pairing_item *unpaired, bool only_alike)
{
	for (struct pairing_item *old = olds; old; old = old->namesake) {
		size_t tries = 0;

		while (unpaired && unpaired->partner)
			unpaired = unpaired->namesake;
		for (struct pairing_item *new = unpaired;
		     new && !old->partner &&tries++ < PAIRING_MOST_TRIES; new = new->namesake) {
			if (new->partner || (only_alike && !pairing_are_alike(old->placed.kernel,
			                                                      new->placed.kernel)))
				continue;
			old->partner = new;
			new->partner = old;
		}
	}
}

static void pairing_add(struct pairing *pairing, struct kernel_pair pair)
{
	pairing->items = grow(pairing->items, pairing->count, sizeof(pair));
	pairing->items[pairing->count++] = pair;
}

struct pairing pair_kernels(const struct input *old, const struct input *new)
{
	struct pairing_index before = pairing_index(old), after = pairing_index(new);
	struct pairing pairing = {.old_archs = before.archs, .new_archs = after.archs};
	const struct placed_kernel absent = {0};

	for (size_t i = 0; i < before.keys.count; i++) {
		struct pairing_item *olds = map_get(&before.firsts, before.keys.items[i]);
		struct pairing_item *news = map_get(&after.firsts, before.keys.items[i]);

		/* Two builds may link in another order, so equal namesakes are paired first. */
		pairing_match(olds, news, true);
		pairing_match(olds, news, false);
		for (; olds; olds = olds->namesake)
			pairing_add(&pairing,
			            (struct kernel_pair){olds->arch, olds->placed,
			                                 olds->partner ? olds->partner->placed
			                                               : absent});
	}
	for (size_t i = 0; i < after.keys.count; i++)
		for (struct pairing_item *item = map_get(&after.firsts, after.keys.items[i]); item;
		     item = item->namesake)
			if (!item->partner)
				pairing_add(&pairing,
				            (struct kernel_pair){item->arch, absent, item->placed});
	return pairing;
}

const char *const change_names[CHANGE_KINDS] = {"registers",    "stack",     "shared", "spills",
                                                "instructions", "code_size", "params", "launch",
                                                "removed",      "added"};

static void compare_add(struct changes *changes, struct change change)
{
	changes->items = grow(changes->items, changes->count, sizeof(change));
	changes->items[changes->count++] = change;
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

/* Relocatable code knows only its own frame. */
static long compare_stack(struct placed_kernel side)
{
	return side.image->relocatable ? side.kernel->frame : side.kernel->stack;
}

static void compare_kernels(struct changes *changes, struct change change,
                            const struct kernel_pair *pair)
{
	const struct kernel *old = pair->old.kernel, *new = pair->new.kernel;

	changes->compared++;
	compare_amount(changes, change, CHANGE_REGISTERS, old->registers, new->registers);
	compare_amount(changes, change, CHANGE_STACK, compare_stack(pair->old),
	               compare_stack(pair->new));
	compare_amount(changes, change, CHANGE_SHARED, old->shared, new->shared);
	compare_amount(changes, change, CHANGE_SPILLS, old->spills, new->spills);
	compare_amount(changes, change, CHANGE_INSTRUCTIONS, old->instructions, new->instructions);
	compare_amount(changes, change, CHANGE_CODE_SIZE, old->code_size, new->code_size);
	compare_launch(changes, change, old, new);
	if (kernels_take_same_params(old, new))
		return;
	change.kind = CHANGE_PARAMS;
	change.old_text = kernel_layout(old);
	change.new_text = kernel_layout(new);
	change.worse = true;
	compare_add(changes, change);
}

/* An arch that came or went is one change, and not one for each of its kernels. */
static void compare_archs(struct changes *changes, struct change change, const struct list *these,
                          const struct list *others)
{
	for (size_t i = 0; i < these->count; i++) {
		change.arch = these->items[i];
		if (!list_has(others, change.arch))
			compare_add(changes, change);
	}
}

static void compare_inputs(struct changes *changes, const struct input *old,
                           const struct input *new)
{
	struct pairing pairing = pair_kernels(old, new);
	struct change removal = {.kind = CHANGE_REMOVED, .path = new->path, .worse = true};
	struct change addition = {.kind = CHANGE_ADDED, .path = new->path};

	compare_archs(changes, removal, &pairing.old_archs, &pairing.new_archs);
	for (const struct kernel_pair *pair = pairing.items;
	     pair != END_OF(pairing.items, pairing.count); pair++) {
		if (!pair->old.kernel)
			continue;
		removal.arch = pair->arch;
		removal.kernel = pair->old.kernel->name;
		if (pair->new.kernel)
			compare_kernels(changes, removal, pair);
		else if (list_has(&pairing.new_archs, pair->arch))
			compare_add(changes, removal);
	}
	compare_archs(changes, addition, &pairing.new_archs, &pairing.old_archs);
	for (const struct kernel_pair *pair = pairing.items;
	     pair != END_OF(pairing.items, pairing.count); pair++) {
		if (pair->old.kernel || !list_has(&pairing.old_archs, pair->arch))
			continue;
		addition.arch = pair->arch;
		addition.kernel = pair->new.kernel->name;
		compare_add(changes, addition);
	}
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
static size_t compare_nearest(const struct operands *among, const char *path)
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

static bool compare_binary(const struct operands *old, const struct operands *new,
                           struct changes *changes)
{
	const struct operands *one = old->is_binary ? old : new, *many = old->is_binary ? new : old;
	size_t index = many->count == 1 ? 0 : compare_nearest(many, one->items[0].path);

	if (index < many->count)
		compare_inputs(changes, &old->items[old == many ? index : 0],
		               &new->items[new == many ? index : 0]);
	return index < many->count;
}

static const char *compare_absence(const struct operands *operands, const char *path)
{
	for (size_t i = 0; i < operands->unbuilt.count; i++)
		if (compare_kinship(operands->unbuilt.items[i], path))
			return "not built";
	return NULL;
}

bool compare_operands(const struct operands *old, const struct operands *new,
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
