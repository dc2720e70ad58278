#include "analysis/baseline.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "base/json.h"
#include "base/memory.h"

static void baseline_add_bound(struct json *json, const char *key, int bound)
{
	json_count(json, key, bound ? bound : UNKNOWN);
}

static void baseline_add_text(struct json *json, const char *key, const char *text)
{
	json_text(json, key, text && *text ? text : NULL);
}

static void baseline_add_shape(struct json *json, const char *key, const int shape[3])
{
	if (!shape[0]) {
		json_text(json, key, NULL);
		return;
	}
	json_array(json, key);
	for (int i = 0; i < 3; i++)
		json_integer(json, NULL, shape[i]);
	json_end(json);
}

static void baseline_add_constant(struct json *json, const uint32_t *banks, bool known)
{
	json_count(json, "constant", known ? constant_size(banks) : UNKNOWN);
	if (!known) {
		json_text(json, "constant_banks", NULL);
		return;
	}
	json_object(json, "constant_banks");
	for (int bank = 0; bank < CONSTANT_BANKS; bank++) {
		char key[12];

		if (banks[bank] && snprintf(key, sizeof(key), "%d", bank))
			json_integer(json, key, banks[bank]);
	}
	json_end(json);
}

static void baseline_add_resources(struct json *json, const struct image *image,
                                   const struct kernel *kernel)
{
	json_text(json, "name", kernel->name);
	json_text(json, "demangled", demangled(kernel->name));
	json_count(json, "registers", kernel->registers);
	json_count(json, "stack", kernel->stack);
	json_count(json, "frame", kernel->frame);
	json_count(json, "spills", kernel->spills);
	json_count(json, "shared", kernel->shared);
	json_count(json, "local", kernel->local);
	baseline_add_constant(json, kernel->banks, image->kind == IMAGE_CUBIN);
	json_count(json, "barriers", kernel->barriers);
	json_count(json, "code_size", kernel->code_size);
	json_count(json, "instructions", kernel->instructions);
}

static void baseline_add_launch(struct json *json, const struct kernel *kernel,
                                struct occupancy occupancy)
{
	baseline_add_bound(json, "max_threads", kernel->max_threads);
	baseline_add_bound(json, "min_blocks", kernel->min_blocks);
	baseline_add_bound(json, "max_registers", kernel->max_registers);
	baseline_add_shape(json, "block", kernel->block);
	baseline_add_shape(json, "cluster", kernel->cluster);
	baseline_add_bound(json, "max_cluster", kernel->max_cluster);
	json_array(json, "params");
	for (size_t i = 0; i < kernel->param_count; i++) {
		json_object(json, NULL);
		json_count(json, "offset", kernel->params[i].offset);
		json_count(json, "size", kernel->params[i].size);
		json_end(json);
	}
	json_end(json);
	if (!occupancy.threads) {
		json_text(json, "occupancy", NULL);
		return;
	}
	json_object(json, "occupancy");
	json_count(json, "percent", occupancy_percent(occupancy));
	json_count(json, "threads", occupancy.threads);
	json_count(json, "blocks", occupancy.blocks);
	json_count(json, "warps", occupancy.warps);
	json_count(json, "max_warps", occupancy.max_warps);
	baseline_add_text(json, "limiter", occupancy.limiter);
	json_end(json);
}

static void baseline_add_header(struct json *json, const struct image *image)
{
	char *arch = image_arch_name(image), *member = image_member(image);
	char *isa = image->isa ? format("%d.%d", image->isa / 10, image->isa % 10) : NULL;

	baseline_add_text(json, "kind", image_kind_name(image->kind));
	baseline_add_text(json, "arch", arch);
	json_count(json, "size", (long)image->size);
	json_count(json, "stored_size", (long)image->stored_size);
	baseline_add_text(json, "compression", image_codec_name(image->codec));
	json_count(json, "container", (long)image->container);
	baseline_add_text(json, "member", member);
	json_text(json, "ptx_isa", isa);
	json_bool(json, "debug", image->debug);
	free(arch);
	free(member);
	free(isa);
}

static void baseline_add_kernels(struct json *json, const struct image *image,
                                 const struct baseline_options *options)
{
	json_rows(json, "kernels");
	for (size_t i = 0; i < image->kernel_count; i++) {
		const struct kernel *kernel = &image->kernels[i];

		json_object(json, NULL);
		baseline_add_resources(json, image, kernel);
		baseline_add_launch(
			json, kernel,
			kernel_occupancy(image, kernel, options->threads, options->dynamic_shared));
		json_end(json);
	}
	json_end(json);
}

static void baseline_add_functions(struct json *json, const struct image *image)
{
	json_rows(json, "functions");
	for (size_t i = 0; i < image->function_count; i++) {
		json_object(json, NULL);
		baseline_add_resources(json, image, &image->functions[i]);
		json_end(json);
	}
	json_end(json);
}

void baseline_add_image(struct json *json, const struct image *image,
                        const struct baseline_options *options)
{
	json_object(json, NULL);
	baseline_add_header(json, image);
	if (!options->headers_only) {
		json_bool(json, "relocatable", image->relocatable);
		baseline_add_text(json, "toolkit", image->toolkit);
		baseline_add_text(json, "unresolved", image->unresolved);
		json_count(json, "global", image->global);
		baseline_add_constant(json, image->banks, image->kind == IMAGE_CUBIN);
		if (image->kind <= IMAGE_PTX)
			baseline_add_kernels(json, image, options);
		else
			json_text(json, "kernels", NULL);
		if (image->kind == IMAGE_CUBIN)
			baseline_add_functions(json, image);
		else
			json_text(json, "functions", NULL);
	}
	json_end(json);
}

char *baseline_check_schema(const struct json_value *root)
{
	const struct json_value *schema = json_member(root, "schema");

	if (schema->type != JSON_NUMBER || schema->number < 1)
		return copy_text(
			"this JSON has no schema number; save one with kmk inspect --json");
	if (schema->number > BASELINE_SCHEMA)
		return format(
			"this JSON has schema %g, and this kmk reads up to %d; use a newer kmk",
			schema->number, BASELINE_SCHEMA);
	return NULL;
}

/* Gives `absent` for null. Anything but a count sets *bad to the field's name. */
static int baseline_count(const struct json_value *value, int absent, const char **bad)
{
	if (value->type == JSON_NUMBER && value->number >= 0 && value->number <= INT_MAX &&
	    value->number == (int)value->number)
		return (int)value->number;
	if (value->type != JSON_NULL)
		*bad = value->key ? value->key : "block or cluster";
	return absent;
}

static void baseline_read_shape(const struct json_value *value, int shape[3], const char **bad)
{
	if (value->type != JSON_NULL && (value->type != JSON_ARRAY || value->count != 3))
		*bad = value->key;
	else
		for (size_t axis = 0; axis < value->count; axis++)
			shape[axis] = baseline_count(&value->items[axis], 0, bad);
}

static char *baseline_read_kernel(const struct json_value *saved, struct image *image)
{
	const struct json_value *params = json_member(saved, "params");
	const char *name = json_member(saved, "name")->text, *bad = NULL;

	if (!name || params->type != JSON_ARRAY)
		return copy_text("a kernel in this JSON lacks its \"name\" or \"params\"");
	struct kernel *kernel = image_add(image, true, copy_text(name));
	kernel->registers = baseline_count(json_member(saved, "registers"), UNKNOWN, &bad);
	kernel->stack = baseline_count(json_member(saved, "stack"), UNKNOWN, &bad);
	kernel->frame = baseline_count(json_member(saved, "frame"), UNKNOWN, &bad);
	kernel->spills = baseline_count(json_member(saved, "spills"), UNKNOWN, &bad);
	kernel->shared = baseline_count(json_member(saved, "shared"), UNKNOWN, &bad);
	kernel->code_size = baseline_count(json_member(saved, "code_size"), UNKNOWN, &bad);
	kernel->instructions = baseline_count(json_member(saved, "instructions"), UNKNOWN, &bad);
	/* Null means that there is no bound. A field that is left out says nothing. */
	const struct json_value *bound = json_member(saved, "max_threads");
	const struct json_value *block = json_member(saved, "block"),
				*cluster = json_member(saved, "cluster");
	kernel->max_threads = baseline_count(bound, bound->key ? 0 : UNKNOWN, &bad);
	kernel->block[0] = block->key ? 0 : UNKNOWN;
	kernel->cluster[0] = cluster->key ? 0 : UNKNOWN;
	baseline_read_shape(block, kernel->block, &bad);
	baseline_read_shape(cluster, kernel->cluster, &bad);
	kernel->params = allocate(params->count * sizeof(*kernel->params));
	kernel->param_count = params->count;
	for (size_t i = 0; i < params->count; i++) {
		const struct json_value *param = &params->items[i];

		kernel->params[i].offset =
			baseline_count(json_member(param, "offset"), UNKNOWN, &bad);
		kernel->params[i].size = baseline_count(json_member(param, "size"), UNKNOWN, &bad);
	}
	return bad ? format("\"%s\" of the kernel %s is neither a count nor null", bad, name)
	           : NULL;
}

static char *baseline_read_image(const struct json_value *saved, struct image *image)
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
		problem = baseline_read_kernel(&kernels->items[i], image);
	return problem;
}

char *baseline_read_file(const struct json_value *file, struct input *input)
{
	const struct json_value *images = json_member(file, "images");
	char *problem = NULL;

	*input = (struct input){.path = json_member(file, "path")->text};
	if (!input->path || images->type != JSON_ARRAY)
		return copy_text("a file in this JSON lacks its \"path\" or \"images\"");
	input->images = allocate(images->count * sizeof(*input->images));
	input->count = images->count;
	for (size_t i = 0; i < images->count && !problem; i++)
		problem = baseline_read_image(&images->items[i], &input->images[i]);
	return problem;
}
