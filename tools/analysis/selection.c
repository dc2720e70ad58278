#include "analysis/selection.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "base/dynamic.h"
#include "base/memory.h"
#include "base/text.h"
#include "image/contents.h"

struct selection selection_read(const struct arguments *arguments)
{
	struct list archs = arguments_all(arguments, "--arch");
	struct selection selection = {list_split(list_join(&archs, " "), " ,;"),
	                              arguments_all(arguments, "--kernel")};
	struct arch arch;

	for (size_t i = 0; i < selection.archs.count; i++)
		if (!arch_parse(selection.archs.items[i], &arch))
			die("--arch '%s' is not an arch; write it as 90, sm_90a or compute_90",
			    selection.archs.items[i]);
	return selection;
}

/* 90 stands for every image of that number, and sm_90 for its cubins with any suffix. */
static bool selection_wants_image(const struct list *words, const struct image *image)
{
	for (size_t i = 0; i < words->count; i++) {
		bool is_bare = words->items[i][0] <= '9';
		struct arch arch;

		if (arch_parse(words->items[i], &arch) && arch.number == image->sm &&
		    (!arch.suffix || arch.suffix == image->suffix) &&
		    (is_bare || image->kind == (arch.ptx ? IMAGE_PTX : IMAGE_CUBIN)))
			return true;
	}
	return !words->count;
}

static bool selection_matches(const struct list *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++)
		if (equal(globs->items[i], name) || fnmatch(globs->items[i], name, 0) == 0)
			return true;
	return false;
}

/* Tries the name with and without its namespaces, and frees it. */
static bool selection_matches_scoped(const struct list *globs, char *name)
{
	const char *own = name + strcspn(name, "<");

	while (own > name && own[-1] != ':')
		own--;
	bool found =
		selection_matches(globs, name) || (own > name && selection_matches(globs, own));
	free(name);
	return found;
}

/* Demangling is slow, and words with no wildcard or bracket can match without it. */
static bool selection_needs_signatures(const struct list *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		if (strpbrk(globs->items[i], "*?[\\<("))
			return true;
	return false;
}

bool selection_has_kernel(const struct selection *selection, const char *symbol)
{
	const struct list *globs = &selection->globs;

	if (!globs->count || selection_matches(globs, symbol) ||
	    selection_matches_scoped(globs, kernel_template_name(symbol)))
		return true;
	return selection_needs_signatures(globs) &&
	       (selection_matches(globs, demangled(symbol)) ||
	        selection_matches_scoped(globs, kernel_short_name(symbol)));
}

static bool selection_test_name(const char *symbol, const void *selection)
{
	return selection_has_kernel(selection, symbol);
}

void selection_keep_images(const struct selection *selection, struct input *input)
{
	struct peek peek = {0};
	size_t kept = 0;

	for (const struct image *image = input->images;
	     image != END_OF(input->images, input->count); image++) {
		if (selection_wants_image(&selection->archs, image) &&
		    (!selection->globs.count ||
		     peek_may_hold(&peek, image, selection_test_name, selection)))
			input->images[kept++] = *image;
		if (selection->globs.count)
			mapping_release(&input->mapping, image->stored.data, image->stored.size);
	}
	input->count = kept;
	peek_finish(&peek);
}

static void selection_filter(const struct selection *selection, struct kernel *kernels,
                             size_t *count)
{
	size_t kept = 0;

	for (size_t i = 0; i < *count; i++)
		if (selection_has_kernel(selection, kernels[i].name))
			kernels[kept++] = kernels[i];
	*count = kept;
}

void selection_keep_kernels(const struct selection *selection, struct input *input)
{
	size_t kept = 0;

	if (!selection->globs.count)
		return;
	for (struct image *image = input->images; image != END_OF(input->images, input->count);
	     image++) {
		selection_filter(selection, image->kernels, &image->kernel_count);
		selection_filter(selection, image->functions, &image->function_count);
		if (image->kernel_count || image->function_count)
			input->images[kept++] = *image;
	}
	input->count = kept;
}

int selection_complain(const struct selection *selection)
{
	struct list words = {0};

	list_extend(&words, &selection->archs);
	list_extend(&words, &selection->globs);
	if (!words.count)
		complain(
			"there is no kernel to show; kmk inspect --list tells what the file holds");
	else
		complain("nothing matches %s; run kmk inspect without filters to see what there is",
		         list_join(&words, " "));
	return EXIT_CHECK_FAILED;
}
