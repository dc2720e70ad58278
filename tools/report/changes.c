#include "report/changes.h"

#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "analysis/listing_view.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/table.h"
#include "report/code.h"
#include "state/history.h"

static void change_amounts(struct placed_kernel side, long amounts[CHANGE_FIGURES])
{
	const struct kernel *kernel = side.kernel;
	const long known[CHANGE_FIGURES] = {kernel->instructions, kernel->registers,
	                                    kernel->stack,        kernel->spills,
	                                    kernel->shared,       occupancy_of(side.image, kernel)};

	memcpy(amounts, known, sizeof(known));
}

static struct placed_kernel change_side(const struct kernel_change *change)
{
	return change->pair.new.kernel ? change->pair.new : change->pair.old;
}

void change_figures(const struct kernel_change *change,
                    struct change_figure figures[CHANGE_FIGURES])
{
	long old[CHANGE_FIGURES], new[CHANGE_FIGURES];

	change_amounts(change->pair.old.kernel ? change->pair.old : change->pair.new, old);
	change_amounts(change_side(change), new);
	for (size_t i = 0; i < CHANGE_FIGURES; i++) {
		bool is_occupancy = i == CHANGE_FIGURES - 1;
		const char *unit = is_occupancy ? "%" : "";
		const char *before = old[i] == UNKNOWN ? "-" : format("%ld%s", old[i], unit);
		const char *after = new[i] == UNKNOWN ? "-" : format("%ld%s", new[i], unit);

		figures[i].text = old[i] == new[i] ? after : concat(before, " -> ", after, NULL);
		figures[i].trend =
			((new[i] > old[i]) - (new[i] < old[i])) * (is_occupancy ? -1 : 1);
	}
}

const char *change_word(const struct kernel_change *change)
{
	return !change->pair.old.kernel ? "new" : change->pair.new.kernel ? "changed" : "gone";
}

char *change_name(const struct kernel_change *change)
{
	return kernel_short_name(change->symbol);
}

static bool changes_anything(const struct kernel_pair *pair)
{
	long old[CHANGE_FIGURES], new[CHANGE_FIGURES];

	if (!pair->old.kernel || !pair->new.kernel)
		return true;
	change_amounts(pair->old, old);
	change_amounts(pair->new, new);
	return pair->old.kernel->code_hash != pair->new.kernel->code_hash ||
	       memcmp(old, new, sizeof(old)) != 0;
}

static bool changes_have_machine_code(const struct input *input)
{
	for (size_t i = 0; i < input->count; i++)
		if (input->images[i].kind == IMAGE_CUBIN)
			return true;
	return false;
}

/* In a partial output, the kernels that KERNELS_ONLY does not name are stand-ins that only trap. */
static struct selection changes_of_interest(const struct job *job)
{
	struct selection wanted = {0};

	for (size_t i = 0; job->record->partial && i < job->config->only.count; i++)
		list_add(&wanted.globs, job->config->only.items[i].glob);
	return wanted;
}

/* Tells a kernel from all others of the build: its output, which image of it, and which kernel. */
static char *changes_key(const struct inventory_output *output, const struct image *image,
                         const struct kernel *kernel)
{
	return format("%s %td %td", output->job->id, image - output->input.images,
	              kernel - image->kernels);
}

/* `listed` leads from the address of a kernel to its entry in the inventory. */
static void changes_add_output(struct build_changes *changes, const struct inventory_output *output,
                               const struct map *listed)
{
	const struct job *job = output->job;
	struct input *previous = allocate(sizeof(*previous));

	if (input_load_hashed(history_path(job->config->state, job->id), previous)) {
		changes->firsts++;
		return;
	}
	previous->path = job->path;
	struct pairing pairing = pair_kernels(previous, &output->input);
	struct selection wanted = changes_of_interest(job);
	bool had_machine_code = changes_have_machine_code(previous);

	for (const struct kernel_pair *pair = pairing.items;
	     pair != END_OF(pairing.items, pairing.count); pair++) {
		const struct inventory_kernel *entry =
			pair->new.kernel ? map_get(listed, changes_key(output, pair->new.image,
		                                                       pair->new.kernel))
					 : NULL;

		/* PTX beside machine code would say the same again, and less well. */
		if (pair->new.kernel ? !entry
		                     : pair->old.image->kind == IMAGE_PTX && had_machine_code)
			continue;
		if (entry && !selection_has_kernel(&wanted, entry->kernel->name))
			continue;
		if (!changes_anything(pair)) {
			changes->unchanged++;
			continue;
		}
		changes->items = grow(changes->items, changes->count, sizeof(*changes->items));
		changes->items[changes->count++] = (struct kernel_change){
			output, previous, entry ? entry->compile : NULL,
			entry ? entry->kernel->name : pair->old.kernel->name, *pair};
	}
}

static long change_weight(const struct kernel_change *change)
{
	const struct kernel *old = change->pair.old.kernel, *new = change->pair.new.kernel;

	return old && new ? labs(new->instructions - old->instructions) : -1;
}

static int changes_order(const void *left, const void *right)
{
	const struct kernel_change *a = left, *b = right;
	long order = change_weight(b) - change_weight(a);

	order = order ? order : strcmp(a->symbol, b->symbol);
	order = order ? order : strcmp(a->output->job->file, b->output->job->file);
	order = order ? order : strverscmp(a->pair.arch, b->pair.arch);
	return (order > 0) - (order < 0);
}

struct build_changes changes_gather(const struct inventory *inventory)
{
	struct build_changes changes = {0};
	struct map listed = {0};

	for (size_t i = 0; i < inventory->kernel_count; i++) {
		struct inventory_kernel *entry = &inventory->kernels[i];

		map_put(&listed, changes_key(entry->output, entry->image, entry->kernel), entry);
	}
	for (size_t i = 0; i < inventory->output_count; i++) {
		const struct inventory_output *output = &inventory->outputs[i];

		if (output->input.count && !output->repeats && history_changed(output->job))
			changes_add_output(&changes, output, &listed);
	}
	if (changes.count)
		qsort(changes.items, changes.count, sizeof(*changes.items), changes_order);
	map_free(&listed);
	return changes;
}

void changes_add_table(struct buffer *out, const struct build_changes *changes, size_t most)
{
	struct table table = {.headings = "CODE OUTPUT ARCH " CHANGE_HEADINGS " KERNEL"};
	struct change_figure figures[CHANGE_FIGURES];

	for (size_t i = 0; i < changes->count && i < most; i++) {
		const struct kernel_change *change = &changes->items[i];

		change_figures(change, figures);
		table_add(&table, change_word(change));
		table_add(&table, change->output->job->file);
		table_add(&table, change->pair.arch);
		for (size_t k = 0; k < CHANGE_FIGURES; k++)
			table_add(&table, figures[k].text);
		table_add(&table, kernel_name_clip(change_name(change)));
	}
	table_finish(&table, "", out);
	if (changes->count > most)
		buffer_printf(out, "and %zu more, which make kernels-changes lists\n",
		              changes->count - most);
}

static void changes_add_code(struct buffer *out, const struct kernel_change *change)
{
	const struct kernel_pair *pair = &change->pair;
	const struct toolkit *toolkit = change->output->job->toolkit;

	if (!pair->old.kernel || !pair->new.kernel)
		return;
	struct listing old =
		code_list(change->previous, pair->old.image, pair->old.kernel, NULL, toolkit);
	struct listing new = code_list(&change->output->input, pair->new.image, pair->new.kernel,
	                               change->compile, toolkit);
	struct listing_diff diff = listing_compare(&old, &new, false);

	listing_add_diff_text(out, &old, &new, &diff);
	buffer_add(out, "\n");
	print_buffer(out);
	free(diff.rows);
}

int changes_goal(struct plan *plan)
{
	struct inventory inventory = inventory_take(plan);
	struct build_changes changes = changes_gather(&inventory);
	struct selection wanted = code_selection();
	struct buffer out = {0};
	size_t all = changes.count;

	changes.count = 0;
	for (size_t i = 0; i < all; i++)
		if (selection_has_kernel(&wanted, changes.items[i].symbol))
			changes.items[changes.count++] = changes.items[i];
	for (size_t i = 0; i < changes.count && wanted.globs.count; i++)
		changes_add_code(&out, &changes.items[i]);
	changes_add_table(&out, &changes, changes.count);
	if (all)
		buffer_printf(&out, "The last build changed %zu kernel%s", all,
		              all == 1 ? "" : "s");
	else
		buffer_add(&out, "The last build changed no kernel");
	if (all > changes.count)
		buffer_printf(&out, " (%zu not matching KERNEL)", all - changes.count);
	if (changes.unchanged)
		buffer_printf(&out, ", and left %zu in the same outputs alone", changes.unchanged);
	if (changes.firsts)
		buffer_printf(&out, "; %zu output%s no earlier version to compare with",
		              changes.firsts, changes.firsts == 1 ? " has" : "s have");
	buffer_add(&out, ".\n");
	print_buffer(&out);
	return 0;
}
