#include "inspect/commands.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/breakdown.h"
#include "analysis/kernel_name.h"
#include "analysis/operand.h"
#include "analysis/selection.h"
#include "base/dynamic.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/table.h"

enum { SIZE_USUAL_ROWS = 10, SIZE_PRINT_AT = 1 << 16 };

struct size_division {
	const char *key, *headings;
	const struct parts *parts;
	bool of_symbols;
	bool tells_more; /* than the tables before it */
};

static void size_add_row(struct table *table, const struct part *part, const struct part *total)
{
	table_add(table, format_size(part->stored));
	table_printf(table, "%.1f%%",
	             total->stored ? 100.0 * (double)part->stored / (double)total->stored : 0);
	table_add(table, total->size > total->stored ? format_size(part->size) : "");
	table_printf(table, "%.0zu", part->count);
	table_add(table, part->name);
}

static void size_add_table(struct buffer *out, const struct size_division *division,
                           const struct part *total, size_t rows)
{
	const struct parts *parts = division->parts;
	struct table table = {
		.headings = concat(">STORED >SHARE >UNPACKED ", division->headings, NULL)};
	struct part rest = {0};

	if (!division->tells_more)
		return;
	rows = rows && rows + 1 < parts->count ? rows : parts->count;
	for (size_t i = 0; i < rows; i++) {
		struct part part = *parts->items[i];

		if (division->of_symbols && part.name[0] != '(')
			part.name = kernel_name_clip(kernel_short_name(part.name));
		size_add_row(&table, &part, total);
	}
	for (size_t i = rows; i < parts->count; i++)
		part_grow(&rest, *parts->items[i]);
	rest.name = format("(%zu more)", parts->count - rows);
	if (rows < parts->count)
		size_add_row(&table, &rest, total);
	buffer_add(out, "\n");
	table_finish(&table, "", out);
}

/* Ends the object. */
static void size_add_amounts(struct json *json, const struct part *part)
{
	json_integer(json, "stored_size", part->stored);
	json_integer(json, "size", part->size);
	json_integer(json, "count", part->count);
	json_end(json);
}

static void size_add_json(struct json *json, const struct size_division *division)
{
	json_rows(json, division->key);
	for (size_t i = 0; i < division->parts->count; i++) {
		const struct part *part = division->parts->items[i];
		char *plain = division->of_symbols ? demangle(part->name) : NULL;

		json_object(json, NULL);
		json_text(json, "name", part->name);
		if (division->of_symbols)
			json_text(json, "demangled", plain ? plain : part->name);
		size_add_amounts(json, part);
		free(plain);
		if (json->out->size > SIZE_PRINT_AT)
			print_buffer(json->out);
	}
	json_end(json);
}

static void size_add_summary(struct buffer *out, const struct breakdown *sizes, uint64_t file_size)
{
	buffer_printf(out, "%s of device code in %s of files: %zu image%s, %s unpacked\n",
	              format_size(sizes->total.stored), format_size(file_size), sizes->total.count,
	              sizes->total.count == 1 ? "" : "s", format_size(sizes->total.size));
	if (sizes->wasted.count)
		buffer_printf(
			out,
			"%s of that is %zu more cop%s of kernels that the same file already has\n",
			format_size(sizes->wasted.stored), sizes->wasted.count,
			sizes->wasted.count == 1 ? "y" : "ies");
}

static void size_print(const struct breakdown *sizes, uint64_t file_size, size_t rows, bool json)
{
	const struct size_division divisions[] = {
		{"files", ">IMAGES FILE", &sizes->files, false, sizes->files.count > 1},
		{"archs", ">IMAGES ARCH", &sizes->archs, false, true},
		{"members", ">IMAGES MEMBER", &sizes->members, false,
	         sizes->members.count > sizes->files.count},
		{"templates", ">KERNELS TEMPLATE", &sizes->templates, false, true},
		{"kernels", ">COPIES KERNEL", &sizes->kernels, true,
	         sizes->kernels.count > sizes->templates.count},
		{"duplicates", ">EXTRA_COPIES REPEATED_KERNEL", &sizes->duplicates, true,
	         sizes->duplicates.count},
	};
	struct buffer out = {0};
	struct json writer = {.out = &out};

	if (json) {
		json_document(&writer, 1);
		json_integer(&writer, "file_size", file_size);
		json_object(&writer, "total");
		size_add_amounts(&writer, &sizes->total);
		json_object(&writer, "wasted");
		size_add_amounts(&writer, &sizes->wasted);
	} else {
		size_add_summary(&out, sizes, file_size);
	}
	for (size_t i = 0; i < COUNT_OF(divisions); i++)
		if (json)
			size_add_json(&writer, &divisions[i]);
		else
			size_add_table(&out, &divisions[i], &sizes->total, rows);
	json_finish(&writer);
	print_buffer(&out);
}

int size_command(struct arguments arguments)
{
	struct selection wanted = selection_read(&arguments);
	const char *top = arguments_get(&arguments, "--top");
	uint64_t rows = SIZE_USUAL_ROWS, file_size = 0;
	struct operands operands = {0};
	struct breakdown sizes = {0};

	if (top && (!parse_size(top, &rows) || rows > INT32_MAX))
		die("--top is '%s'; give a number of rows, or 0 for all", top);
	if (!arguments.operands.count)
		die("size needs a file; see kmk size --help");
	/* The relocatable code that a link leaves behind takes room too. */
	for (size_t i = 0; i < arguments.operands.count; i++)
		operands_open(arguments.operands.items[i],
		              arguments_get(&arguments, "--all") ? SCOPE_ALL : SCOPE_LOADABLE,
		              &operands);
	for (struct input *input = operands.items; input != END_OF(operands.items, operands.count);
	     input++) {
		selection_keep_images(&wanted, input);
		operand_check(input->path, input_read(input));
		breakdown_add(&sizes, input);
		file_size += input->mapping.size;
	}
	operands_note_unbuilt(&operands);
	if (!sizes.total.count && wanted.archs.count)
		return selection_complain(&wanted);
	breakdown_sort(&sizes);
	size_print(&sizes, file_size, rows, arguments_get(&arguments, "--json"));
	return 0;
}
