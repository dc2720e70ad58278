#include "inspect/commands.h"

#include <ctype.h>
#include <stdlib.h>

#include "analysis/compare.h"
#include "base/arguments.h"
#include "base/dynamic.h"
#include "base/json.h"
#include "base/table.h"

struct diff_rules {
	struct diff_tolerance {
		double amount;
		bool is_percent;
	} tolerances[CHANGE_AMOUNTS];
	bool allowed[CHANGE_KINDS];
	bool ungated[CHANGE_KINDS]; /* shown, and judged only on request */
};

static size_t diff_kind(const char *option, const char *word, size_t count)
{
	struct list names = {0};
	const char *name = lowered(word);

	for (size_t kind = 0; kind < count; kind++) {
		if (equal(equal(name, "regs") ? "registers" : name, change_names[kind]))
			return kind;
		list_add(&names, change_names[kind]);
	}
	die("%s does not know '%s'; use one of %s", option, word, list_join(&names, ", "));
}

static void diff_read_tolerance(const char *word, struct diff_rules *rules)
{
	const char *sign = strchr(word, '='), *number = sign ? sign + 1 : word;
	size_t only = sign ? diff_kind("--tolerance", copy_span(word, (size_t)(sign - word)),
	                               CHANGE_AMOUNTS)
	                   : 0;
	char *end;
	double amount = strtod(number, &end);

	if (!isdigit((unsigned char)*number) || (*end && !equal(end, "%")))
		die("--tolerance '%s' is not an amount; write it as 8, 5%% or registers=2", word);
	for (size_t kind = 0; kind < CHANGE_AMOUNTS; kind++) {
		if (sign ? kind != only : kind >= CHANGE_INSTRUCTIONS)
			continue;
		rules->tolerances[kind] = (struct diff_tolerance){amount, *end == '%'};
		rules->ungated[kind] = false;
	}
}

static struct list diff_words(const struct arguments *arguments, const char *name)
{
	struct list values = arguments_all(arguments, name);

	return list_split(list_join(&values, ","), ", ");
}

static struct diff_rules diff_read_rules(const struct arguments *arguments)
{
	struct list tolerances = diff_words(arguments, "--tolerance");
	struct list allowed = diff_words(arguments, "--allow");
	struct diff_rules rules = {
		.ungated = {[CHANGE_INSTRUCTIONS] = true, [CHANGE_CODE_SIZE] = true}};

	for (size_t i = 0; i < tolerances.count; i++)
		diff_read_tolerance(tolerances.items[i], &rules);
	for (size_t i = 0; i < allowed.count; i++)
		rules.allowed[diff_kind("--allow", allowed.items[i], CHANGE_ADDED)] = true;
	return rules;
}

static bool diff_is_regression(const struct change *change, const struct diff_rules *rules)
{
	if (!change->worse || rules->allowed[change->kind] || rules->ungated[change->kind])
		return false;
	if (change->kind >= CHANGE_AMOUNTS || change->new_amount == UNKNOWN)
		return true;
	struct diff_tolerance tolerance = rules->tolerances[change->kind];
	double growth = (double)(change->new_amount - change->old_amount);
	return tolerance.is_percent ? 100 * growth > tolerance.amount * (double)change->old_amount
	                            : growth > tolerance.amount;
}

static void diff_add_json_side(struct json *json, const char *key, const struct change *change,
                               long amount, const char *text)
{
	if (change->kind < CHANGE_AMOUNTS && amount != UNKNOWN)
		json_integer(json, key, amount);
	else
		json_text(json, key, text);
}

static void diff_add_json(struct buffer *out, const struct changes *changes,
                          const struct diff_rules *rules, size_t regressions)
{
	struct json json = {.out = out};

	json_document(&json, 1);
	json_rows(&json, "changes");
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		json_object(&json, NULL);
		json_text(&json, "path", change->path);
		json_text(&json, "arch", change->arch);
		json_text(&json, "kernel", change->kernel);
		json_text(&json, "change", change_names[change->kind]);
		diff_add_json_side(&json, "old", change, change->old_amount, change->old_text);
		diff_add_json_side(&json, "new", change, change->new_amount, change->new_text);
		json_bool(&json, "regression", diff_is_regression(change, rules));
		json_end(&json);
	}
	json_end(&json);
	json_integer(&json, "compared", changes->compared);
	json_integer(&json, "regressions", regressions);
	json_finish(&json);
}

static void diff_add_side(struct table *table, const struct change *change, long amount,
                          const char *text)
{
	if (change->kind >= CHANGE_AMOUNTS)
		table_add(table, text ? text : "");
	else if (amount == UNKNOWN)
		table_add(table, "?");
	else
		table_printf(table, "%ld", amount);
}

static void diff_add_row(struct table *table, const struct change *change, bool is_regression)
{
	table_add(table, is_regression ? "REGRESSION" : change->worse ? "allowed" : "ok");
	table_add(table, change_names[change->kind]);
	diff_add_side(table, change, change->old_amount, change->old_text);
	diff_add_side(table, change, change->new_amount, change->new_text);
	table_add(table, change->path);
	table_add(table, change->arch ? change->arch : "");
	table_add(table, change->kernel ? demangled(change->kernel) : "(all)");
}

int diff_command(struct arguments arguments)
{
	struct diff_rules rules = diff_read_rules(&arguments);
	struct table table = {.headings = "VERDICT CHANGE OLD NEW FILE ARCH KERNEL"};
	bool json = arguments_get(&arguments, "--json");
	struct changes changes = {0};
	struct buffer out = {0};
	size_t regressions = 0;

	if (arguments.operands.count != 2)
		die("diff takes OLD and NEW; see kmk diff --help");
	const char **paths = arguments.operands.items;
	struct operands old = operands_load(paths[0]), new = operands_load(paths[1]);
	if (!compare_operands(&old, &new, &changes))
		die("%s has no built file with the name of %s; name the two files to compare",
		    paths[old.is_binary], paths[!old.is_binary]);

	for (size_t i = 0; i < changes.count; i++) {
		bool is_regression = diff_is_regression(&changes.items[i], &rules);

		regressions += is_regression;
		if (!json)
			diff_add_row(&table, &changes.items[i], is_regression);
	}
	table_finish(&table, "", &out);
	if (json)
		diff_add_json(&out, &changes, &rules, regressions);
	else
		buffer_printf(&out, "%zu kernel%s compared: %zu change%s, %zu regression%s\n",
		              changes.compared, changes.compared == 1 ? "" : "s", changes.count,
		              changes.count == 1 ? "" : "s", regressions,
		              regressions == 1 ? "" : "s");
	print_buffer(&out);
	return regressions ? EXIT_CHECK_FAILED : 0;
}
