#include "report/code.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/compare.h"
#include "analysis/kernel_name.h"
#include "analysis/listing.h"
#include "analysis/listing_view.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/table.h"
#include "base/words.h"
#include "compiler/nvcc.h"
#include "config/layout.h"
#include "run/work.h"
#include "state/record.h"

/* The output is not enough: a comment moves lines, and leaves the code as it was. */
static uint64_t line_info_key(const struct record *record)
{
	uint64_t key = hash_bytes(record->output.content, record->keys, sizeof(record->keys));

	for (size_t i = 0; i < record->inputs.count; i++)
		key = hash_number(key, record->inputs.items[i].stamp.content);
	return hash_text(key, record->system ? record->system : "");
}

static void line_info_remove_older(const char *folder, const char *stem)
{
	struct list names = folder_names(folder);

	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], stem))
			unlink(path_join(folder, names.items[i]));
}

static bool line_info_compile(const struct job *job, struct arch arch, const char *path)
{
	struct command command = job->rule->command(job);
	struct list argv = command_words(&command, WORDS_OF_COMPILER),
		    source = command_words(&command, WORD_SOURCE);
	const char *draft = format("%s.%d", path, (int)getpid());
	struct list environment = {0};
	struct outcome outcome;

	list_extend(&environment, &job->config->environment);
	list_add(&environment, concat("TMPDIR=", path_folder(path), NULL));
	nvcc_add_arch(&argv, arch, arch, false);
	list_add_all(&argv, "-lineinfo", arch.real ? "-cubin" : "-ptx", "-o", draft, NULL);
	list_extend(&argv, &source);
	note("compiling %s for %s with -lineinfo", unit_title(job->unit),
	     arch_name(arch.real ? "sm_" : "compute_", arch));
	if (job->config->verbose)
		note("%s", words_join(&argv));
	if (process_run(&argv, &environment, &outcome) && rename(draft, path) == 0)
		return true;
	unlink(draft);
	if (process_interrupted())
		_exit(128 + process_interrupted());
	const char *error = first_error(buffer_text(&outcome.output));
	warn("%s has no source lines, since that failed: %s", job->unit->source,
	     error ? error : "see the command with V=1");
	return false;
}

const struct input *line_info_copy(const struct job *compile, struct arch arch)
{
	static struct map known;
	const char *folder = layout_path(compile->config->state, STATE_LINE_INFO, NULL);
	const char *stem =
		format("%s.%s.", compile->id, arch_name(arch.real ? "sm_" : "compute_", arch));
	const char *path =
		path_join(folder, concat(stem, hash_name(line_info_key(compile->record)), NULL));
	struct input *copy = map_get(&known, path);

	if (copy)
		return copy->count ? copy : NULL;
	map_put(&known, path, copy = allocate(sizeof(*copy)));
	/* A source that is PTX already has all the lines that it will ever have. */
	if (ends_with(compile->unit->path, ".ptx"))
		return arch.real || input_load(compile->unit->path, copy) ? NULL : copy;
	if (!input_load(path, copy))
		return copy;
	line_info_remove_older(folder, stem);
	if (!make_folders(folder) || !line_info_compile(compile, arch, path) ||
	    input_load(path, copy))
		copy->count = 0;
	return copy->count ? copy : NULL;
}

enum { CODE_NAMES_SHOWN = 12 };

/* Make passes what is set on its command line to recipes in the environment. */
struct selection code_selection(void)
{
	struct selection wanted = {0};
	const char *glob = getenv("KERNEL");

	if (glob && *glob)
		list_add(&wanted.globs, glob);
	return wanted;
}

/* nvdisasm is slow to start, so an image's wanted kernels are listed in one go, and remembered. */
static const struct listings *code_list_image(const struct input *file, const struct image *image,
                                              const struct toolkit *toolkit)
{
	static struct listed_image {
		const struct image *image;
		struct listings listings;
		struct listed_image *next;
	} * listed;
	static const char *nvdisasm;
	struct selection wanted = code_selection();
	struct image part = *image;
	struct listed_image *known = listed;

	while (known && known->image != image)
		known = known->next;
	if (known)
		return &known->listings;
	known = allocate(sizeof(*known));
	*known = (struct listed_image){.image = image, .next = listed};
	listed = known;

	struct listings *listings = &known->listings;
	part.kernels = allocate(image->kernel_count * sizeof(*part.kernels));
	part.kernel_count = part.function_count = part.member.size = 0;
	for (size_t i = 0; i < image->kernel_count; i++)
		if (selection_has_kernel(&wanted, image->kernels[i].name))
			part.kernels[part.kernel_count++] = image->kernels[i];
	if (!nvdisasm && image->kind == IMAGE_CUBIN)
		nvdisasm =
			disassembler_find(&(struct variables){.values = toolkit->variables->values,
		                                              .or_environment = true},
		                          toolkit->nvcc.count ? toolkit->nvcc.items[0] : NULL);
	if (!disassemble(nvdisasm, &(struct input){.path = file->path, .images = &part, .count = 1},
	                 listings_keep, listings))
		exit(EXIT_CHECK_FAILED);
	free(part.kernels);
	return listings;
}

/* Hashes in symbols differ between an object and a cubin of one source. */
static const struct listing *code_find(const struct listings *listings, const char *symbol)
{
	const char *unhashed = kernel_unhashed_symbol(symbol);

	for (size_t i = 0; i < listings->count; i++)
		if (equal(listings->items[i].symbol, symbol))
			return &listings->items[i];
	for (size_t i = 0; i < listings->count; i++)
		if (equal(kernel_unhashed_symbol(listings->items[i].symbol), unhashed))
			return &listings->items[i];
	return NULL;
}

static const struct listing *code_list_copy(const struct job *compile, struct arch arch,
                                            const char *symbol)
{
	const struct input *copy = compile ? line_info_copy(compile, arch) : NULL;

	return copy ? code_find(code_list_image(copy, copy->images, compile->toolkit), symbol)
	            : NULL;
}

static bool code_has_positions(const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->lines[i].file)
			return true;
	return false;
}

/* -lineinfo can change the code a little, so the copy gives only the lines, never the code. */
struct listing code_list(const struct input *file, const struct image *image,
                         const struct kernel *kernel, const struct job *compile,
                         const struct toolkit *toolkit)
{
	const struct listing *found =
		code_find(code_list_image(file, image, toolkit), kernel->name);
	struct listing listing =
		found ? *found
		      : (struct listing){file->path, image_arch_name(image), kernel->name, NULL, 0};
	const struct listing *copy =
		code_has_positions(&listing)
			? NULL
			: code_list_copy(compile, image_arch(image), kernel->name);

	if (copy)
		listing_borrow_positions(&listing, copy);
	return listing;
}

/* The kernel's PTX in the container of its machine code, if that has any. */
static bool code_find_ptx(const struct inventory_kernel *entry, struct placed_kernel *ptx)
{
	const struct input *file = &entry->output->input;

	for (const struct image *image = file->images; image != END_OF(file->images, file->count);
	     image++) {
		if (image->kind != IMAGE_PTX || image->container != entry->image->container ||
		    arch_compare(image_arch(image), image_arch(entry->image)) != 0)
			continue;
		for (size_t i = 0; i < image->kernel_count; i++) {
			*ptx = (struct placed_kernel){image, &image->kernels[i]};
			if (equal(ptx->kernel->name, entry->kernel->name))
				return true;
		}
	}
	return false;
}

/* Most outputs keep no PTX for most archs, and then that of a fresh compile is shown. */
static bool code_add_ptx(struct buffer *out, const struct inventory_kernel *entry)
{
	struct arch arch = {entry->image->sm, entry->image->suffix, false, true};
	struct placed_kernel ptx;
	struct listing listing;

	if (code_find_ptx(entry, &ptx)) {
		listing = code_list(&entry->output->input, ptx.image, ptx.kernel, entry->compile,
		                    entry->output->job->toolkit);
	} else {
		const struct listing *copy =
			code_list_copy(entry->compile, arch, entry->kernel->name);

		if (!copy)
			return false;
		listing = *copy;
		if (!equal(copy->path, entry->compile->unit->path))
			listing.path = concat("a fresh compile of ", inventory_source(entry),
			                      " as for ", entry->output->job->path, NULL);
	}
	listing_add_text(out, &listing);
	return true;
}

static bool code_add_sass(struct buffer *out, const struct inventory_kernel *entry)
{
	if (entry->image->kind != IMAGE_CUBIN)
		return false;
	struct listing listing = code_list(&entry->output->input, entry->image, entry->kernel,
	                                   entry->compile, entry->output->job->toolkit);

	listing_add_text(out, &listing);
	return true;
}

static const char *code_offer(const struct inventory *inventory, const char *word)
{
	struct list names = {0};

	for (size_t i = 0; i < inventory->kernel_count; i++)
		list_add(&names, inventory->kernels[i].template_name);
	list_sort(&names);
	const char *nearest = word ? list_nearest(&names, word) : NULL;
	size_t count = names.count;

	if (nearest)
		return format("did you mean %s?", nearest);
	if (!count)
		return "the build has no kernels";
	names.count = count < CODE_NAMES_SHOWN ? count : CODE_NAMES_SHOWN;
	return format("the build has %s%s", list_join(&names, ", "),
	              count > names.count ? format(" and %zu more", count - names.count) : "");
}

static int code_goal(struct plan *plan,
                     bool (*add)(struct buffer *out, const struct inventory_kernel *entry),
                     const char *lack)
{
	struct inventory inventory = inventory_take(plan);
	struct selection wanted = code_selection();
	size_t matched = 0, shown = 0;
	struct buffer out = {0};

	if (!wanted.globs.count)
		die("name the kernel to show, as KERNEL=NAME or KERNEL='GLOB'; %s",
		    code_offer(&inventory, NULL));
	for (size_t i = 0; i < inventory.kernel_count; i++) {
		if (!selection_has_kernel(&wanted, inventory.kernels[i].kernel->name))
			continue;
		matched++;
		out.size = 0;
		buffer_add(&out, shown ? "\n" : "");
		if (!add(&out, &inventory.kernels[i]))
			continue;
		shown++;
		print_buffer(&out);
	}
	if (!matched)
		complain("no kernel matches KERNEL=%s; %s", wanted.globs.items[0],
		         code_offer(&inventory, wanted.globs.items[0]));
	else if (!shown)
		complain("%s %s", wanted.globs.items[0], lack);
	return shown ? 0 : EXIT_CHECK_FAILED;
}

int sass_goal(struct plan *plan)
{
	return code_goal(plan, code_add_sass,
	                 "is built only as PTX; use kernels-ptx, or also build a cubin or fatbin "
	                 "for a real arch");
}

int ptx_goal(struct plan *plan)
{
	return code_goal(plan, code_add_ptx,
	                 "has no PTX in the build, and none could be compiled for it; with -dlto, "
	                 "build once without that");
}
