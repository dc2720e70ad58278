#include "analysis/pairing.h"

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
