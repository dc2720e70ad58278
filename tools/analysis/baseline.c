#include "analysis/baseline.h"

#include <limits.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "base/json.h"
#include "base/memory.h"

/* A large library has millions of fields, and printf would take most of the time. */
static void saved_add_number(struct buffer *json, const char *lead, long number)
{
	char digits[24], *first = digits + sizeof(digits);

	buffer_add(json, lead);
	if (number < 0) {
		buffer_add(json, "null");
		return;
	}
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	buffer_add_bytes(json, first, (size_t)(digits + sizeof(digits) - first));
}

static void saved_add_bound(struct buffer *json, const char *lead, int bound)
{
	saved_add_number(json, lead, bound ? bound : UNKNOWN);
}

static void saved_add_text(struct buffer *json, const char *lead, const char *text)
{
	buffer_add(json, lead);
	json_add_string(json, text && *text ? text : NULL);
}

static void saved_add_shape(struct buffer *json, const char *lead, const int shape[3])
{
	buffer_add(json, lead);
	if (shape[0])
		buffer_printf(json, "[%d, %d, %d]", shape[0], shape[1], shape[2]);
	else
		buffer_add(json, "null");
}

static void saved_add_constant(struct buffer *json, const uint32_t *banks, bool known)
{
	const char *lead = "\"";

	saved_add_number(json, ", \"constant\": ", known ? constant_size(banks) : UNKNOWN);
	buffer_add(json, known ? ", \"constant_banks\": {" : ", \"constant_banks\": null");
	for (long bank = 0; known && bank < CONSTANT_BANKS; bank++) {
		if (!banks[bank])
			continue;
		saved_add_number(json, lead, bank);
		saved_add_number(json, "\": ", banks[bank]);
		lead = ", \"";
	}
	buffer_add(json, known ? "}" : "");
}

static void saved_add_resources(struct buffer *json, const struct image *image,
                                const struct kernel *kernel)
{
	buffer_add(json, "      {\"name\": ");
	json_add_string(json, kernel->name);
	buffer_add(json, ", \"demangled\": ");
	json_add_string(json, demangled(kernel->name));
	saved_add_number(json, ", \"registers\": ", kernel->registers);
	saved_add_number(json, ", \"stack\": ", kernel->stack);
	saved_add_number(json, ", \"frame\": ", kernel->frame);
	saved_add_number(json, ", \"spills\": ", kernel->spills);
	saved_add_number(json, ", \"shared\": ", kernel->shared);
	saved_add_number(json, ", \"local\": ", kernel->local);
	saved_add_constant(json, kernel->banks, image->kind == IMAGE_CUBIN);
	saved_add_number(json, ", \"barriers\": ", kernel->barriers);
	saved_add_number(json, ", \"code_size\": ", kernel->code_size);
	saved_add_number(json, ", \"instructions\": ", kernel->instructions);
}

static void saved_add_launch(struct buffer *json, const struct kernel *kernel,
                             struct occupancy occupancy)
{
	saved_add_bound(json, ", \"max_threads\": ", kernel->max_threads);
	saved_add_bound(json, ", \"min_blocks\": ", kernel->min_blocks);
	saved_add_bound(json, ", \"max_registers\": ", kernel->max_registers);
	saved_add_shape(json, ", \"block\": ", kernel->block);
	saved_add_shape(json, ", \"cluster\": ", kernel->cluster);
	saved_add_bound(json, ", \"max_cluster\": ", kernel->max_cluster);
	buffer_add(json, ", \"params\": [");
	for (size_t i = 0; i < kernel->param_count; i++) {
		saved_add_number(json,
		                 i ? ", {\"offset\": " : "{\"offset\": ", kernel->params[i].offset);
		saved_add_number(json, ", \"size\": ", kernel->params[i].size);
		buffer_add(json, "}");
	}
	buffer_add(json, "], \"occupancy\": ");
	if (!occupancy.threads) {
		buffer_add(json, "null");
		return;
	}
	saved_add_number(json, "{\"percent\": ", occupancy_percent(occupancy));
	saved_add_number(json, ", \"threads\": ", occupancy.threads);
	saved_add_number(json, ", \"blocks\": ", occupancy.blocks);
	saved_add_number(json, ", \"warps\": ", occupancy.warps);
	saved_add_number(json, ", \"max_warps\": ", occupancy.max_warps);
	saved_add_text(json, ", \"limiter\": ", occupancy.limiter);
	buffer_add(json, "}");
}

static void saved_add_header(struct buffer *json, const struct image *image)
{
	char *arch = image_arch_name(image), *member = image_member(image);

	saved_add_text(json, "    {\"kind\": ", image_kind_name(image->kind));
	saved_add_text(json, ", \"arch\": ", arch);
	saved_add_number(json, ", \"size\": ", (long)image->size);
	saved_add_number(json, ", \"stored_size\": ", (long)image->stored_size);
	saved_add_text(json, ", \"compression\": ", image_codec_name(image->codec));
	saved_add_number(json, ", \"container\": ", (long)image->container);
	saved_add_text(json, ", \"member\": ", member);
	if (image->isa)
		buffer_printf(json, ", \"ptx_isa\": \"%d.%d\"", image->isa / 10, image->isa % 10);
	else
		buffer_add(json, ", \"ptx_isa\": null");
	buffer_add(json, image->debug ? ", \"debug\": true" : ", \"debug\": false");
	free(arch);
	free(member);
}

void saved_add_image(struct buffer *json, const struct image *image,
                     const struct saved_options *options)
{
	saved_add_header(json, image);
	if (options->headers_only) {
		buffer_add(json, "}");
		return;
	}
	buffer_add(json,
	           image->relocatable ? ", \"relocatable\": true" : ", \"relocatable\": false");
	saved_add_text(json, ", \"toolkit\": ", image->toolkit);
	saved_add_text(json, ", \"unresolved\": ", image->unresolved);
	saved_add_number(json, ", \"global\": ", image->global);
	saved_add_constant(json, image->banks, image->kind == IMAGE_CUBIN);
	buffer_add(json, image->kind > IMAGE_PTX ? ", \"kernels\": null" : ", \"kernels\": [");
	for (size_t i = 0; i < image->kernel_count; i++) {
		const struct kernel *kernel = &image->kernels[i];

		buffer_add(json, i ? ",\n" : "\n");
		saved_add_resources(json, image, kernel);
		saved_add_launch(
			json, kernel,
			kernel_occupancy(image, kernel, options->threads, options->dynamic_shared));
		buffer_add(json, "}");
	}
	buffer_add(json, image->kernel_count ? "\n    ]" : image->kind > IMAGE_PTX ? "" : "]");
	buffer_add(json,
	           image->kind == IMAGE_CUBIN ? ", \"functions\": [" : ", \"functions\": null");
	for (size_t i = 0; i < image->function_count; i++) {
		buffer_add(json, i ? ",\n" : "\n");
		saved_add_resources(json, image, &image->functions[i]);
		buffer_add(json, "}");
	}
	buffer_add(json, image->function_count        ? "\n    ]}"
	                 : image->kind == IMAGE_CUBIN ? "]}"
	                                              : "}");
}

char *saved_check_schema(const struct json_value *root)
{
	const struct json_value *schema = json_member(root, "schema");

	if (schema->type != JSON_NUMBER || schema->number < 1)
		return copy_text(
			"this JSON has no schema number; save one with kmk inspect --json");
	if (schema->number > SAVED_SCHEMA)
		return format(
			"this JSON has schema %g, and this kmk reads up to %d; use a newer kmk",
			schema->number, SAVED_SCHEMA);
	return NULL;
}

/* Gives `absent` for null. Anything but a count sets *bad to the field's name. */
static int saved_count(const struct json_value *value, int absent, const char **bad)
{
	if (value->type == JSON_NUMBER && value->number >= 0 && value->number <= INT_MAX &&
	    value->number == (int)value->number)
		return (int)value->number;
	if (value->type != JSON_NULL)
		*bad = value->key ? value->key : "block or cluster";
	return absent;
}

static void saved_read_shape(const struct json_value *value, int shape[3], const char **bad)
{
	if (value->type != JSON_NULL && (value->type != JSON_ARRAY || value->count != 3))
		*bad = value->key;
	else
		for (size_t axis = 0; axis < value->count; axis++)
			shape[axis] = saved_count(&value->items[axis], 0, bad);
}

static char *saved_read_kernel(const struct json_value *saved, struct image *image)
{
	const struct json_value *params = json_member(saved, "params");
	const char *name = json_member(saved, "name")->text, *bad = NULL;

	if (!name || params->type != JSON_ARRAY)
		return copy_text("a kernel in this JSON lacks its \"name\" or \"params\"");
	struct kernel *kernel = image_add(image, true, copy_text(name));
	kernel->registers = saved_count(json_member(saved, "registers"), UNKNOWN, &bad);
	kernel->stack = saved_count(json_member(saved, "stack"), UNKNOWN, &bad);
	kernel->frame = saved_count(json_member(saved, "frame"), UNKNOWN, &bad);
	kernel->spills = saved_count(json_member(saved, "spills"), UNKNOWN, &bad);
	kernel->shared = saved_count(json_member(saved, "shared"), UNKNOWN, &bad);
	kernel->code_size = saved_count(json_member(saved, "code_size"), UNKNOWN, &bad);
	kernel->instructions = saved_count(json_member(saved, "instructions"), UNKNOWN, &bad);
	/* Null means that there is no bound. A field that is left out says nothing. */
	const struct json_value *bound = json_member(saved, "max_threads");
	const struct json_value *block = json_member(saved, "block"),
				*cluster = json_member(saved, "cluster");
	kernel->max_threads = saved_count(bound, bound->key ? 0 : UNKNOWN, &bad);
	kernel->block[0] = block->key ? 0 : UNKNOWN;
	kernel->cluster[0] = cluster->key ? 0 : UNKNOWN;
	saved_read_shape(block, kernel->block, &bad);
	saved_read_shape(cluster, kernel->cluster, &bad);
	kernel->params = allocate(params->count * sizeof(*kernel->params));
	kernel->param_count = params->count;
	for (size_t i = 0; i < params->count; i++) {
		const struct json_value *param = &params->items[i];

		kernel->params[i].offset = saved_count(json_member(param, "offset"), UNKNOWN, &bad);
		kernel->params[i].size = saved_count(json_member(param, "size"), UNKNOWN, &bad);
	}
	return bad ? format("\"%s\" of the kernel %s is neither a count nor null", bad, name)
	           : NULL;
}

static char *saved_read_image(const struct json_value *saved, struct image *image)
{
	const char *kind = json_member(saved, "kind")->text,
		   *name = json_member(saved, "arch")->text;
	const struct json_value *kernels = json_member(saved, "kernels");
	const char *number = name ? strchr(name, '_') : NULL;
	struct arch arch;
	char *problem = NULL;

	if (!kind || !number || !arch_parse(number + 1, &arch))
		return copy_text("an image in this JSON lacks its \"kind\" or a valid \"arch\"");
	while (image->kind < IMAGE_OTHER && !equal(kind, image_kind_name(image->kind)))
		image->kind++;
	image->sm = arch.number;
	image->suffix = arch.suffix;
	image->relocatable = json_member(saved, "relocatable")->number > 0;
	if (kernels->type != JSON_ARRAY && (image->kind <= IMAGE_PTX || kernels->count))
		return copy_text("this JSON lists no kernels; save it again without --list");
	for (size_t i = 0; i < kernels->count && !problem; i++)
		problem = saved_read_kernel(&kernels->items[i], image);
	return problem;
}

char *saved_read_file(const struct json_value *file, struct input *input)
{
	const struct json_value *images = json_member(file, "images");
	char *problem = NULL;

	*input = (struct input){.path = json_member(file, "path")->text};
	if (!input->path || images->type != JSON_ARRAY)
		return copy_text("a file in this JSON lacks its \"path\" or \"images\"");
	input->images = allocate(images->count * sizeof(*input->images));
	input->count = images->count;
	for (size_t i = 0; i < images->count && !problem; i++)
		problem = saved_read_image(&images->items[i], &input->images[i]);
	return problem;
}
