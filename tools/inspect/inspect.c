#include "inspect/commands.h"

#include <stdlib.h>

#include "analysis/baseline.h"
#include "analysis/operand.h"
#include "analysis/selection.h"
#include "base/arguments.h"
#include "base/dynamic.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/table.h"

enum { INSPECT_PRINT_AT = 1 << 16 };

struct inspect_request {
	struct baseline_options view;
	struct selection wanted;
	bool params;
};

static void inspect_add_count(struct table *table, long count)
{
	if (count < 0)
		table_add(table, "?");
	else
		table_printf(table, "%ld", count);
}

static void inspect_add_bounds(struct table *table, const struct kernel *kernel)
{
	const int *block = kernel->block, *cluster = kernel->cluster;

	if (block[0])
		table_printf(table, "%dx%dx%d", block[0], block[1], block[2]);
	else if (kernel->max_threads && kernel->min_blocks)
		table_printf(table, "%d,%d", kernel->max_threads, kernel->min_blocks);
	else
		table_printf(table, "%.0d", kernel->max_threads);
	if (cluster[0])
		table_printf(table, "%dx%dx%d", cluster[0], cluster[1], cluster[2]);
	else
		table_printf(table, "%s%.0d", kernel->max_cluster ? "<=" : "", kernel->max_cluster);
}

static void inspect_add_params(struct table *table, const struct kernel *kernel, bool each)
{
	size_t count = kernel->param_count;

	if (each && count) {
		char *layout = kernel_layout(kernel);

		table_add(table, layout);
		free(layout);
	} else if (count && kernel->params[count - 1].offset != UNKNOWN) {
		table_printf(table, "%zu in %d B", count,
		             kernel->params[count - 1].offset + kernel->params[count - 1].size);
	} else {
		table_printf(table, "%zu", count);
	}
}

static void inspect_add_row(struct table *table, const struct inspect_request *request,
                            const struct image *image, const struct kernel *kernel, bool is_kernel)
{
	const long counts[] = {kernel->registers,
	                       is_kernel && !image->relocatable ? kernel->stack : kernel->frame,
	                       kernel->spills,
	                       kernel->shared,
	                       constant_size(kernel->banks),
	                       kernel->barriers,
	                       kernel->instructions,
	                       kernel->code_size};
	struct occupancy occupancy = {0};

	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (image->kind == IMAGE_CUBIN)
			inspect_add_count(table, counts[i]);
		else
			table_add(table, "");
	inspect_add_bounds(table, kernel);
	if (is_kernel)
		occupancy = kernel_occupancy(image, kernel, request->view.threads,
		                             request->view.dynamic_shared);
	if (occupancy.threads)
		table_printf(table, "%d%% at %d", occupancy_percent(occupancy), occupancy.threads);
	else
		table_add(table, "");
	table_add(table, occupancy.threads ? occupancy.limiter : "");
	if (is_kernel) {
		inspect_add_params(table, kernel, request->params);
		table_add(table, demangled(kernel->name));
	} else {
		table_add(table, "");
		table_printf(table, "__device__ %s", demangled(kernel->name));
	}
}

static void inspect_add_size(struct buffer *out, const char *lead, long size)
{
	char *text = format_size((uint64_t)size);

	buffer_printf(out, "%s%s", lead, text);
	free(text);
}

static void inspect_add_image(struct buffer *out, const struct inspect_request *request,
                              const struct image *image)
{
	struct table table = {
		.headings = ">REGS >STACK >SPILLS >SHARED >CONST >BARRIERS >INSTRS >CODE >BOUNDS "
			    "CLUSTER >OCCUPANCY LIMITED_BY PARAMS KERNEL"};

	buffer_printf(out, "\n%s %s", image_arch_name(image), image_kind_name(image->kind));
	if (image->member.size) {
		buffer_add(out, " in ");
		buffer_add_printable(out, image_member(image));
	}
	buffer_printf(out, "%s%s%s%s", image->relocatable ? ", relocatable" : "",
	              image->debug ? ", debug" : "", *image->toolkit ? ", CUDA " : "",
	              image->toolkit);
	if (image->isa)
		buffer_printf(out, ", PTX ISA %d.%d", image->isa / 10, image->isa % 10);
	inspect_add_size(out, ", ", (long)image->size);
	if (image->codec) {
		inspect_add_size(out, " stored as ", (long)image->stored_size);
		buffer_printf(out, " of %s", image_codec_name(image->codec));
	}
	if (image->unresolved) {
		buffer_add(out, ", calls the undefined ");
		buffer_add_printable(out, demangled(image->unresolved));
	}
	if (image->global > 0)
		inspect_add_size(out, ", global ", image->global);
	if (constant_size(image->banks))
		inspect_add_size(out, ", constant ", constant_size(image->banks));
	buffer_add(out, image->kind > IMAGE_PTX ? ", contents not readable\n"
	                : image->kernel_count   ? "\n"
	                                        : ", no kernels\n");
	for (size_t i = 0; i < image->kernel_count; i++)
		inspect_add_row(&table, request, image, &image->kernels[i], true);
	for (size_t i = 0; i < image->function_count; i++)
		inspect_add_row(&table, request, image, &image->functions[i], false);
	table_finish(&table, "  ", out);
}

static void inspect_add_list(struct buffer *out, const struct input *input)
{
	struct table table = {.headings = "KIND ARCH ISA >SIZE >STORED CODEC MEMBER"};

	for (const struct image *image = input->images;
	     image != END_OF(input->images, input->count); image++) {
		table_add(&table, image_kind_name(image->kind));
		table_add(&table, image_arch_name(image));
		if (image->isa)
			table_printf(&table, "%d.%d", image->isa / 10, image->isa % 10);
		else
			table_add(&table, "");
		inspect_add_count(&table, (long)image->size);
		inspect_add_count(&table, (long)image->stored_size);
		table_add(&table, image->codec ? image_codec_name(image->codec) : "");
		table_add(&table, image->member.size ? image_member(image) : "");
	}
	table_finish(&table, "  ", out);
}

static void inspect_add_file(struct buffer *out, const struct inspect_request *request,
                             const struct input *input)
{
	buffer_add_printable(out, input->path);
	buffer_printf(out, ": %s, %zu image%s\n", input_format_name(input->format), input->count,
	              input->count == 1 ? "" : "s");
	if (request->view.headers_only)
		inspect_add_list(out, input);
	for (size_t i = 0; i < input->count && !request->view.headers_only; i++) {
		inspect_add_image(out, request, &input->images[i]);
		if (out->size > INSPECT_PRINT_AT)
			print_buffer(out);
	}
}

static void inspect_add_json(struct buffer *out, const struct inspect_request *request,
                             const struct operands *operands)
{
	struct json json = {.out = out};

	json_document(&json, BASELINE_SCHEMA);
	json_rows(&json, "files");
	for (size_t file = 0; file < operands->count; file++) {
		const struct input *input = &operands->items[file];

		json_object(&json, NULL);
		json_text(&json, "path", input->path);
		json_text(&json, "format", input_format_name(input->format));
		json_integer(&json, "size", input->mapping.size);
		json_rows(&json, "images");
		for (size_t i = 0; i < input->count; i++) {
			baseline_add_image(&json, &input->images[i], &request->view);
			if (out->size > INSPECT_PRINT_AT)
				print_buffer(out);
		}
		json_end(&json);
		json_end(&json);
	}
	json_finish(&json);
}

static long inspect_amount(const struct arguments *arguments, const char *name, uint64_t least,
                           uint64_t most)
{
	const char *text = arguments_get(arguments, name);
	uint64_t amount = 0;

	if (text && (!parse_size(text, &amount) || amount < least || amount > most))
		die("%s is '%s'; give a number from %d to %d", name, text, (int)least, (int)most);
	return (long)amount;
}

static struct inspect_request inspect_read_request(const struct arguments *arguments)
{
	struct inspect_request request = {
		.view = {arguments_get(arguments, "--list"),
	                 (int)inspect_amount(arguments, "--block", 1, 1024),
	                 inspect_amount(arguments, "--dynamic", 0, 1 << 20)},
		.wanted = selection_read(arguments),
		.params = arguments_get(arguments, "--params"),
	};

	if (request.view.headers_only && request.wanted.globs.count)
		die("--list does not read kernels, so it cannot go with --kernel; leave one out");
	if (!arguments->operands.count)
		die("inspect needs a file; see kmk inspect --help");
	return request;
}

int inspect_command(struct arguments arguments)
{
	struct inspect_request request = inspect_read_request(&arguments);
	bool json = arguments_get(&arguments, "--json");
	struct operands operands = {0};
	struct buffer out = {0};
	size_t images = 0;

	/* All is read first, so that bad input leaves no half of a result. */
	for (size_t i = 0; i < arguments.operands.count; i++)
		operands_open(arguments.operands.items[i],
		              arguments_get(&arguments, "--all") ? SCOPE_ALL : SCOPE_FINAL,
		              &operands);
	for (size_t i = 0; i < operands.count; i++) {
		struct input *input = &operands.items[i];

		selection_keep_images(&request.wanted, input);
		if (!request.view.headers_only)
			operand_check(input->path, input_read(input));
		selection_keep_kernels(&request.wanted, input);
		images += input->count;
	}
	operands_note_unbuilt(&operands);

	if (json)
		inspect_add_json(&out, &request, &operands);
	for (size_t i = 0; !json && i < operands.count; i++) {
		buffer_add(&out, i ? "\n" : "");
		inspect_add_file(&out, &request, &operands.items[i]);
	}
	print_buffer(&out);
	if (images || (!request.wanted.archs.count && !request.wanted.globs.count))
		return 0;
	return selection_complain(&request.wanted);
}
