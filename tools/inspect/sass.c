#include "inspect/commands.h"

#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "analysis/listing.h"
#include "analysis/listing_view.h"
#include "analysis/operand.h"
#include "analysis/selection.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/table.h"
#include "cuda/toolkit_find.h"

struct sass_run {
	struct selection wanted;
	enum container_scope scope;
	bool ptx, exact, json;
	const char *nvdisasm; /* once it is needed */
	struct buffer out;
	struct json writer;
	size_t shown, unchanged;
	bool failed;
};

static const struct variables sass_environment = {.or_environment = true};

static const char *sass_nvdisasm(struct sass_run *run)
{
	struct toolkit toolkit = {0};

	if (run->ptx || run->nvdisasm)
		return run->nvdisasm;
	toolkit_find(&toolkit, &sass_environment);
	return run->nvdisasm = disassembler_find(&sass_environment,
	                                         toolkit.nvcc.count ? toolkit.nvcc.items[0] : NULL);
}

/* Returns how many images are left, each with only the wanted functions. */
static size_t sass_select(const struct sass_run *run, const struct list *paths, bool ptx,
                          struct operands *operands)
{
	size_t images = 0;

	*operands = (struct operands){0};
	for (size_t i = 0; i < paths->count; i++)
		operands_open(paths->items[i], run->scope, operands);
	for (struct input *input = operands->items;
	     input != END_OF(operands->items, operands->count); input++) {
		input_keep_kind(input, ptx ? IMAGE_PTX : IMAGE_CUBIN);
		selection_keep_images(&run->wanted, input);
		operand_check(input->path, input_read(input));
		selection_keep_kernels(&run->wanted, input);
		for (size_t i = 0; i < input->count; i++)
			images += image_function_count(&input->images[i]) > 0;
	}
	return images;
}

static void sass_print(struct sass_run *run, const struct listing *old, const struct listing *new)
{
	struct listing_diff diff =
		old ? listing_compare(old, new, run->exact) : (struct listing_diff){0};
	bool same = old && !diff.removed && !diff.added;

	run->unchanged += same;
	if (!same && run->shown++ && !run->json)
		buffer_add(&run->out, "\n");
	if (!same && run->json)
		listing_add_json(&run->writer, new, old ? &diff : NULL);
	else if (!same && old)
		listing_add_diff_text(&run->out, old, new, &diff);
	else if (!same)
		listing_add_text(&run->out, new);
	print_buffer(&run->out);
	free(diff.rows);
}

static void sass_show(struct listing *listing, void *run)
{
	sass_print(run, NULL, listing);
	listing_free(listing);
}

/* With no list to keep them in, the listings are printed as they come. */
static void sass_list(struct sass_run *run, const struct operands *operands, struct listings *kept)
{
	for (const struct input *input = operands->items;
	     input != END_OF(operands->items, operands->count); input++)
		run->failed |=
			!disassemble(sass_nvdisasm(run), input, kept ? listings_keep : sass_show,
		                     kept ? (void *)kept : run);
}

/* The nth listing with a name on one side goes with the nth on the other. */
static char *sass_key(const struct listing *listing, struct map *taken)
{
	char *name = concat(listing->arch, " ", kernel_short_name(listing->symbol), NULL);
	size_t *uses = map_get(taken, name);

	if (!uses)
		map_put(taken, name, uses = allocate(sizeof(*uses)));
	return format("%s %zu", name, ++*uses);
}

static void sass_compare(struct sass_run *run, const struct listings *olds,
                         const struct listings *news)
{
	struct map unpaired = {0}, old_names = {0}, new_names = {0};
	struct list keys = {0};

	/* One kernel on each side is a pair whatever its name and arch, as when trying variants. */
	if (olds->count == 1 && news->count == 1) {
		sass_print(run, olds->items, news->items);
		return;
	}
	for (size_t i = 0; i < olds->count; i++) {
		list_add(&keys, sass_key(&olds->items[i], &old_names));
		map_put(&unpaired, keys.items[i], &olds->items[i]);
	}
	for (size_t i = 0; i < news->count; i++) {
		char *key = sass_key(&news->items[i], &new_names);
		const struct listing *old = map_get(&unpaired, key);

		sass_print(run, old ? old : &(struct listing){.symbol = ""}, &news->items[i]);
		map_put(&unpaired, key, NULL);
	}
	for (size_t i = 0; i < keys.count; i++) {
		struct listing gone = olds->items[i];

		gone.count = 0;
		if (map_get(&unpaired, keys.items[i]))
			sass_print(run, &olds->items[i], &gone);
	}
}

static int sass_complain(const struct sass_run *run, const struct list *paths)
{
	struct operands others;

	/* A pipe cannot be read twice. */
	for (size_t i = 0; i < paths->count; i++)
		if (!is_folder(paths->items[i]) && !stat_cached(paths->items[i])->size)
			return selection_complain(&run->wanted);
	if (!sass_select(run, paths, !run->ptx, &others))
		return selection_complain(&run->wanted);
	complain(run->ptx ? "what you asked for is there only as machine code; leave out --ptx"
	                  : "what you asked for is there only as PTX; add --ptx");
	return EXIT_CHECK_FAILED;
}

int sass_command(struct arguments arguments)
{
	struct sass_run run = {.wanted = selection_read(&arguments),
	                       .ptx = arguments_get(&arguments, "--ptx"),
	                       .exact = arguments_get(&arguments, "--exact"),
	                       .json = arguments_get(&arguments, "--json")};
	const char *against = arguments_get(&arguments, "--against");
	struct listings olds = {0}, news = {0};
	struct operands old = {0}, new;

	/* After a device link, PTX is only among the relocatable code. */
	run.scope = arguments_get(&arguments, "--all") ? SCOPE_ALL
	            : run.ptx                          ? SCOPE_LOADABLE
	                                               : SCOPE_FINAL;
	if (!arguments.operands.count)
		die("sass needs a file; see kmk sass --help");
	if (run.exact && !against)
		die("--exact changes how two kernels are compared, so it needs --against OLD");
	size_t images = sass_select(&run, &arguments.operands, run.ptx, &new);
	if (against)
		images += sass_select(&run, &(struct list){&against, 1}, run.ptx, &old);
	if (!images)
		return sass_complain(&run, &arguments.operands);

	if (run.json) {
		run.writer.out = &run.out;
		json_document(&run.writer, 1);
		json_rows(&run.writer, "kernels");
	}
	sass_list(&run, &old, &olds);
	sass_list(&run, &new, against ? &news : NULL);
	if (against && !run.failed)
		sass_compare(&run, &olds, &news);
	if (run.json && against) {
		json_end(&run.writer);
		json_integer(&run.writer, "unchanged", run.unchanged);
	} else if (run.unchanged) {
		buffer_printf(&run.out, "%s%zu kernel%s the same code\n", run.shown ? "\n" : "",
		              run.unchanged, run.unchanged == 1 ? " has" : "s have");
	}
	json_finish(&run.writer);
	print_buffer(&run.out);
	return run.failed ? EXIT_CHECK_FAILED : 0;
}
