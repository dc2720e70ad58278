#include "inspect/commands.h"

#include <stdlib.h>

#include "analysis/gate.h"
#include "analysis/operand.h"
#include "analysis/symbol_check.h"
#include "base/arguments.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/table.h"

struct symbols_report {
	bool json, failed;
	struct table table;
	struct buffer out;
	struct json writer;
};

static int symbols_order(const void *a, const void *b)
{
	const struct host_symbol *first = a, *second = b;
	int order = strcmp(first->name, second->name);

	return order ? order : (first->name > second->name) - (first->name < second->name);
}

static void symbols_start_item(struct symbols_report *report, const char *name)
{
	json_object(&report->writer, NULL);
	json_text(&report->writer, "name", name);
	json_text(&report->writer, "demangled", demangled(name));
}

static void symbols_add_row(struct symbols_report *report, const char *kind, const char *where,
                            const char *name)
{
	table_add(&report->table, kind);
	table_add(&report->table, where);
	table_printf(&report->table, equal(name, demangled(name)) ? "%s" : "%s  %s", name,
	             demangled(name));
}

static void symbols_list_host(struct symbols_report *report, struct host_symbols *symbols)
{
	if (symbols->count)
		qsort(symbols->items, symbols->count, sizeof(*symbols->items), symbols_order);
	for (size_t i = 0; i < symbols->count; i++) {
		const struct host_symbol *symbol = &symbols->items[i];
		const char *kind = symbol->is_function ? "function" : "data";
		char *member = symbol->member.size ? copy_span((const char *)symbol->member.data,
		                                               symbol->member.size)
		                                   : NULL;

		if (report->json) {
			symbols_start_item(report, symbol->name);
			json_text(&report->writer, "kind", kind);
			json_bool(&report->writer, "weak", symbol->weak);
			json_bool(&report->writer, "hidden", symbol->hidden);
			json_text(&report->writer, "member", member);
			json_end(&report->writer);
		} else {
			symbols_add_row(report,
			                concat(symbol->hidden ? "hidden " : "",
			                       symbol->weak ? "weak " : "", kind, NULL),
			                member ? member : "", symbol->name);
		}
		free(member);
	}
}

static void symbols_list_kernels(struct symbols_report *report, const struct input *input)
{
	struct map archs_of = {0};
	struct list names = {0};

	for (size_t i = 0; i < input->count; i++) {
		for (size_t k = 0; k < input->images[i].kernel_count; k++) {
			const char *name = input->images[i].kernels[k].name;

			if (!map_get(&archs_of, name)) {
				map_put(&archs_of, name, allocate(sizeof(struct archs)));
				list_add(&names, name);
			}
			archs_add(map_get(&archs_of, name), image_arch(&input->images[i]));
		}
	}
	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		struct list archs = archs_names(map_get(&archs_of, names.items[i]));

		if (!report->json) {
			symbols_add_row(report, "kernel", list_join(&archs, " "), names.items[i]);
			continue;
		}
		symbols_start_item(report, names.items[i]);
		json_texts(&report->writer, "archs", &archs);
		json_end(&report->writer);
	}
}

/* The user asked for this very check, so one that cannot be made does not pass. */
static void symbols_add_check(struct symbols_report *report, const char *path, const char *check,
                              const char *name, const struct verdict *verdict, const int *result)
{
	const char *status = verdict->failures.count    ? "failed"
	                     : verdict->unchecked.count ? "unchecked"
	                                                : "passed";
	const char *why = verdict->failures.count    ? verdict->failures.items[0]
	                  : verdict->unchecked.count ? verdict->unchecked.items[0]
	                                             : NULL;

	if (why) {
		complain("%s: %s", path, why);
		report->failed = true;
	}
	if (!report->json) {
		if (result)
			buffer_printf(&report->out, "%d\n", *result);
		return;
	}
	json_object(&report->writer, NULL);
	json_text(&report->writer, "check", check);
	json_text(&report->writer, "name", name);
	json_text(&report->writer, "status", status);
	if (result)
		json_integer(&report->writer, "result", *result);
	else
		json_text(&report->writer, "result", NULL);
	json_text(&report->writer, "message", why);
	json_end(&report->writer);
}

/* Among several files, it is enough that one has the kernel. */
static void symbols_check_entry(const struct operands *operands, const char *name,
                                struct verdict *verdict)
{
	const struct input *likeliest = operands->items;

	for (const struct input *input = operands->items;
	     input != END_OF(operands->items, operands->count); input++) {
		if (operands->count > 1 && names_check_kernel(input, name, &(struct verdict){0}))
			return;
		likeliest = input->count > likeliest->count ? input : likeliest;
	}
	names_check_kernel(likeliest, name, verdict);
}

/* Loads every shared library, or calls `function` in the first that has it. True if it did. */
static bool symbols_load(const struct operands *operands, const char *function, int *result,
                         struct verdict *verdict)
{
	for (const struct input *input = operands->items;
	     input != END_OF(operands->items, operands->count); input++) {
		struct host_symbols own;

		if (input->format != CONTAINER_SHARED || names_read_symbols(input, &own) ||
		    (function && !names_check_symbol(&own, function, &(struct verdict){0})))
			continue;
		bool loaded = gate_load(input->path, function, result, verdict);
		struct list *said =
			verdict->failures.count ? &verdict->failures : &verdict->unchecked;

		if (!loaded && !operands->is_binary)
			said->items[0] = concat(input->path, ": ", said->items[0], NULL);
		if (!loaded || function)
			return loaded;
	}
	if (function)
		list_add(&verdict->failures,
		         format("no shared library in it exports %s", function));
	return false;
}

static void symbols_check(struct symbols_report *report, const struct arguments *arguments,
                          const struct operands *operands)
{
	struct host_symbols symbols = {0};

	for (const struct input *input = operands->items;
	     input != END_OF(operands->items, operands->count); input++) {
		struct host_symbols own;

		operand_check(input->path, names_read_symbols(input, &own));
		for (size_t i = 0; i < own.count; i++) {
			symbols.items = grow(symbols.items, symbols.count, sizeof(*symbols.items));
			symbols.items[symbols.count++] = own.items[i];
		}
		free(own.items);
	}
	for (size_t i = 0; i < arguments->names.count; i++) {
		const char *check = arguments->names.items[i] + strlen("--");
		const char *name = *arguments->values.items[i] ? arguments->values.items[i] : NULL;
		struct verdict verdict = {0};
		bool called = false;
		int result = 0;

		if (equal(check, "require"))
			names_check_symbol(&symbols, name, &verdict);
		else if (equal(check, "entry"))
			symbols_check_entry(operands, name, &verdict);
		else if (equal(check, "load"))
			symbols_load(operands, NULL, &result, &verdict);
		else if (equal(check, "call"))
			called = names_check_symbol(&symbols, name, &verdict) &&
			         symbols_load(operands, name, &result, &verdict);
		else
			continue;
		symbols_add_check(report, arguments->operands.items[0], check, name, &verdict,
		                  called ? &result : NULL);
	}
}

static void symbols_start_array(struct symbols_report *report, const char *key)
{
	if (report->json)
		json_rows(&report->writer, key);
}

static void symbols_end(struct symbols_report *report)
{
	if (report->json)
		json_end(&report->writer);
}

static void symbols_list(struct symbols_report *report, const struct input *input)
{
	struct host_symbols symbols;

	operand_check(input->path, names_read_symbols(input, &symbols));
	symbols_start_array(report, "symbols");
	symbols_list_host(report, &symbols);
	symbols_end(report);
	symbols_start_array(report, "kernels");
	symbols_list_kernels(report, input);
	symbols_end(report);
	table_finish(&report->table, "", &report->out);
}

static void symbols_list_each(struct symbols_report *report, const struct operands *operands)
{
	symbols_start_array(report, "files");
	for (size_t i = 0; i < operands->count; i++) {
		if (report->json) {
			json_object(&report->writer, NULL);
			json_text(&report->writer, "path", operands->items[i].path);
		} else {
			buffer_add(&report->out, i ? "\n" : "");
			buffer_add_printable(&report->out, operands->items[i].path);
			buffer_add(&report->out, ":\n");
		}
		symbols_list(report, &operands->items[i]);
		symbols_end(report);
	}
	symbols_end(report);
}

static void symbols_need_library(const char *path, const struct operands *operands)
{
	bool any = false;

	for (size_t i = 0; i < operands->count; i++) {
		if (!file_exists(operands->items[i].path))
			operand_check(path, "--load and --call cannot load from a wheel; install "
			                    "or unpack it, and name the folder");
		any |= operands->items[i].format == CONTAINER_SHARED;
	}
	if (!any)
		operand_check(path, "--load and --call need a shared library");
}

int symbols_command(struct arguments arguments)
{
	struct symbols_report report = {.json = arguments_get(&arguments, "--json"),
	                                .table.headings = "KIND IN NAME"};
	bool loads = arguments_get(&arguments, "--load") || arguments_get(&arguments, "--call");
	bool entries = arguments_get(&arguments, "--entry");
	bool checks = loads || entries || arguments_get(&arguments, "--require");
	struct operands operands = {.keeps_host_code = true};

	if (arguments.operands.count != 1)
		die("symbols takes one file, wheel or folder; see kmk symbols --help");
	const char *path = arguments.operands.items[0];
	operands_open(path, SCOPE_FINAL, &operands);
	if (!operands.count)
		operand_check(path, "the build has no outputs");
	if (entries || !checks)
		operands_read(&operands);
	if (loads)
		symbols_need_library(path, &operands);

	if (report.json) {
		report.writer.out = &report.out;
		json_document(&report.writer, 1);
		json_text(&report.writer, "path", path);
	}
	if (checks) {
		symbols_start_array(&report, "checks");
		symbols_check(&report, &arguments, &operands);
		symbols_end(&report);
	} else if (operands.is_binary) {
		symbols_list(&report, operands.items);
	} else {
		symbols_list_each(&report, &operands);
	}
	json_finish(&report.writer);
	print_buffer(&report.out);
	return report.failed ? EXIT_CHECK_FAILED : 0;
}
