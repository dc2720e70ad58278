#include "report/inventory.h"

#include "analysis/kernel_name.h"
#include "base/memory.h"
#include "base/message.h"
#include "state/manifest.h"
#include "state/stale.h"

/* Which member of a binary has which kernel. */
struct inventory_origins {
	struct map compiles;
	bool complete; /* every member could be read, so other kernels are another library's */
};

/* Two members may each have a static kernel with one symbol, and then the code tells them apart. */
static char *inventory_key(const struct kernel *kernel)
{
	return format("%s %jx", kernel->name, (uintmax_t)kernel->code_hash);
}

static struct inventory_origins inventory_read_members(const struct job *binary)
{
	struct inventory_origins origins = {.complete = true};

	for (size_t i = 0; i < binary->parts.count; i++) {
		struct job *member = binary->parts.items[i];
		struct input input;

		if (!member->rule->compiles || member->rule->by_host ||
		    job_record(member)->status != STATUS_BUILT)
			continue;
		origins.complete &= !input_load_hashed(member->path, &input);
		for (const struct image *image = input.images;
		     image != END_OF(input.images, input.count); image++) {
			origins.complete &= image->kind <= IMAGE_PTX;
			for (const struct kernel *kernel = image->kernels;
			     kernel != END_OF(image->kernels, image->kernel_count); kernel++) {
				map_put(&origins.compiles, inventory_key(kernel), member);
				map_put(&origins.compiles, copy_text(kernel->name), member);
			}
		}
		input_close(&input);
	}
	return origins;
}

/* Linked machine code knows every figure, relocatable code some, and PTX hardly any. */
static int inventory_knowledge(const struct image *image)
{
	return image->kind != IMAGE_CUBIN ? 0 : image->relocatable ? 1 : 2;
}

static void inventory_add_image(struct inventory *inventory, const struct inventory_output *output,
                                const struct image *image, const struct inventory_origins *origins,
                                const struct map *shown)
{
	for (const struct kernel *kernel = image->kernels;
	     kernel != END_OF(image->kernels, image->kernel_count); kernel++) {
		const struct job *compile =
			output->job->rule->compiles
				? output->job
				: map_get(&origins->compiles, inventory_key(kernel));

		compile = compile ? compile : map_get(&origins->compiles, kernel->name);
		if (map_get(shown, kernel->name) || (!compile && origins->complete))
			continue;
		inventory->kernels = grow(inventory->kernels, inventory->kernel_count,
		                          sizeof(*inventory->kernels));
		inventory->kernels[inventory->kernel_count++] =
			(struct inventory_kernel){output,
		                                  compile,
		                                  image,
		                                  kernel,
		                                  kernel_short_name(kernel->name),
		                                  kernel_template_name(kernel->name)};
	}
}

static void inventory_add_kernels(struct inventory *inventory,
                                  const struct inventory_output *output)
{
	struct inventory_origins origins = inventory_read_members(output->job);
	const struct input *input = &output->input;
	struct map shown = {0};

	for (int knowledge = 2; knowledge >= 0; knowledge--) {
		size_t first = inventory->kernel_count;

		for (const struct image *image = input->images;
		     image != END_OF(input->images, input->count); image++)
			if (inventory_knowledge(image) == knowledge)
				inventory_add_image(inventory, output, image, &origins, &shown);
		for (size_t i = first; i < inventory->kernel_count; i++)
			map_mark(&shown, inventory->kernels[i].kernel->name);
	}
	map_free(&shown);
	map_free(&origins.compiles);
}

struct inventory inventory_take(const struct plan *plan)
{
	struct jobs jobs = manifest_jobs(plan);
	struct inventory inventory = {.outputs = allocate(jobs.count * sizeof(*inventory.outputs))};

	for (size_t i = 0; i < jobs.count; i++) {
		struct job *job = jobs.items[i];

		if (job->rule->alias)
			continue;
		struct inventory_output *output = &inventory.outputs[inventory.output_count++];
		bool has_code = job->record->status == STATUS_BUILT && job->record->archs;
		const char *problem =
			has_code ? input_load_hashed(job->path, &output->input) : NULL;

		output->job = job;
		output->repeats = job->rule->archive && job->binary->jobs.shared;
		if (problem) {
			warn("%s: %s; its kernels are left out", job->path, problem);
			output->input.count = 0;
		}
		if (output->input.count && !output->repeats)
			inventory_add_kernels(&inventory, output);
	}
	return inventory;
}

const char *inventory_source(const struct inventory_kernel *kernel)
{
	return kernel->compile ? kernel->compile->unit->source : kernel->output->job->file;
}

/* Binaries may share a compile, so a binary's variant is the output's and not the compile's. */
const char *inventory_variant(const struct inventory_kernel *kernel)
{
	const struct binary *binary = kernel->output->job->binary;
	const char *own = kernel->compile ? kernel->compile->unit->variant.label : NULL;
	const char *whole = binary ? binary->variant.label : NULL;

	return own && whole ? concat(whole, " ", own, NULL) : own ? own : whole;
}

long occupancy_of(const struct image *image, const struct kernel *kernel)
{
	struct occupancy occupancy = kernel_occupancy(image, kernel, 0, 0);

	return occupancy.threads ? occupancy_percent(occupancy) : UNKNOWN;
}
