#include "inspect/commands.h"

#include <stdlib.h>

#include "analysis/fit.h"
#include "analysis/operand.h"
#include "base/arguments.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/table.h"
#include "cuda/probe.h"

enum { RUNS_ON_NAMES_SHOWN = 10 };

struct runs_on_question {
	struct archs gpus;
	struct driver driver;
	bool json;
	bool survey; /* about every known GPU, so that none is expected to pass */
};

static struct driver runs_on_driver(const char *text)
{
	long number = strtol(text, NULL, 10);
	struct driver driver = number >= 100 && number < 10000
	                               ? driver_from_release((int)number)
	                               : driver_from_version(cuda_version_parse(text));

	if (text[strspn(text, "0123456789.")] || driver.version < 9000 || driver.version >= 50000)
		die("--driver '%s' is not a driver; give a CUDA version such as 12.4, or a release "
		    "from 450 on, such as 550.54",
		    text);
	return driver;
}

/* A suffix or compute_ names the same GPU, so a build's own arch list can be passed. */
static const char *runs_on_read_gpus(const char *operand, struct archs *gpus)
{
	struct list words = list_split(operand, " ,;");
	struct archs named = {0};
	struct arch arch;

	if (!words.count)
		die("the ARCH is empty; write it as sm_90, 90 or 9.0, or leave it out");
	for (size_t i = 0; i < words.count; i++) {
		if (!arch_parse(replaced(lowered(words.items[i]), "+ptx", ""), &arch))
			return words.items[i];
		archs_add(&named, (struct arch){.number = arch.number, .real = true});
	}
	for (size_t i = 0; i < named.count; i++)
		archs_add(gpus, named.items[i]);
	return NULL;
}

/* The first operand is a file, and so is each later one that does not read as GPUs. */
static struct list runs_on_sort_operands(const struct list *operands, struct archs *gpus)
{
	struct list paths = {0};

	list_add(&paths, operands->items[0]);
	for (size_t i = 1; i < operands->count; i++) {
		const char *operand = operands->items[i], *odd = runs_on_read_gpus(operand, gpus);

		if (odd && !file_exists(operand) && !strchr(operand, '/'))
			die("'%s' is not a GPU arch, or a file; write an arch as sm_90, 90 or 9.0",
			    odd);
		if (odd)
			list_add(&paths, operand);
	}
	return paths;
}

static void runs_on_add_json(struct json *json, const struct runs_on_question *question,
                             const struct fit *fits)
{
	json_rows(json, "gpus");
	for (size_t i = 0; i < question->gpus.count; i++) {
		json_object(json, NULL);
		json_text(json, "arch", format("sm_%d", question->gpus.items[i].number));
		json_text(json, "runs", fit_name(fits[i].grade));
		json_bool(json, "ok", fit_passes(&fits[i]));
		json_texts(json, "images", &fits[i].images);
		json_text(json, "reason", fits[i].reason);
		json_texts(json, "missing", &fits[i].missing);
		json_end(json);
	}
	json_end(json);
}

static void runs_on_add_row(struct table *table, int gpu, const struct fit *fit)
{
	const struct chip *chip = chip_find(gpu);

	table_printf(table, "sm_%d", gpu);
	table_add(table, chip ? chip->products : "");
	table_add(table, fit_name(fit->grade));
	table_add(table, list_join(&fit->images, " "));
	table_add(table, fit->reason ? fit->reason : "");
}

static void runs_on_add_missing(struct buffer *out, int gpu, const struct list *missing)
{
	buffer_printf(out, "\nMissing on sm_%d:\n", gpu);
	for (size_t i = 0; i < missing->count && i < RUNS_ON_NAMES_SHOWN; i++) {
		buffer_add(out, "  ");
		buffer_add_printable(out, demangled(missing->items[i]));
		buffer_add(out, "\n");
	}
	if (missing->count > RUNS_ON_NAMES_SHOWN)
		buffer_printf(out, "  and %zu more, which --json lists\n",
		              missing->count - RUNS_ON_NAMES_SHOWN);
}

static void runs_on_add_answers(struct buffer *out, const struct runs_on_question *question,
                                const struct fit *fits)
{
	struct table table = {.headings = "GPU SUCH_AS RUNS FROM WHY"};
	struct buffer missing = {0};

	for (size_t i = 0; i < question->gpus.count; i++) {
		int gpu = question->gpus.items[i].number;

		runs_on_add_row(&table, gpu, &fits[i]);
		if (fits[i].missing.count && (fits[i].grade == FIT_PARTIAL || !question->survey))
			runs_on_add_missing(&missing, gpu, &fits[i].missing);
	}
	table_finish(&table, "", out);
	buffer_add(out, buffer_text(&missing));
	buffer_free(&missing);
}

/* Several files get an answer each, and JSON also gets the worst. True if all pass. */
static bool runs_on_report(const struct list *paths, const struct operands *operands,
                           const struct runs_on_question *question)
{
	size_t count = question->gpus.count;
	struct fit *fits = allocate(count * sizeof(*fits)),
		   *worst = allocate(count * sizeof(*worst));
	bool several = paths->count > 1 || !operands->is_binary, all_pass = true;
	struct buffer out = {0};
	struct json json = {.out = &out};

	if (question->json) {
		json_document(&json, 1);
		json_text(&json, "path", paths->count == 1 ? paths->items[0] : NULL);
		json_text(&json, "driver",
		          question->driver.version && !question->driver.past_tables
		                  ? cuda_version_name(question->driver.version)
		                  : NULL);
		if (several)
			json_rows(&json, "files");
	}
	for (size_t file = 0; file < operands->count; file++) {
		for (size_t i = 0; i < count; i++) {
			fits[i] = fit_judge(&operands->items[file], question->gpus.items[i].number,
			                    question->driver);
			all_pass = all_pass && fit_passes(&fits[i]);
			if (!file || fits[i].grade > worst[i].grade ||
			    (fit_passes(&worst[i]) && !fit_passes(&fits[i])))
				worst[i] = fits[i];
		}
		if (several && question->json) {
			json_object(&json, NULL);
			json_text(&json, "path", operands->items[file].path);
			runs_on_add_json(&json, question, fits);
			json_end(&json);
		} else if (several) {
			buffer_add(&out, file ? "\n" : "");
			buffer_add_printable(&out, operands->items[file].path);
			buffer_add(&out, ":\n");
		}
		if (!question->json)
			runs_on_add_answers(&out, question, fits);
	}
	if (question->json) {
		if (several)
			json_end(&json);
		runs_on_add_json(&json, question, worst);
		json_finish(&json);
	}
	print_buffer(&out);
	free(fits);
	free(worst);
	return all_pass;
}

/* A build folder may have outputs with host code alone. */
static struct operands runs_on_load(const struct list *paths)
{
	struct operands operands = {0};
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++)
		operands_open(paths->items[i], SCOPE_LOADABLE, &operands);
	for (size_t i = 0; i < operands.count; i++)
		if (operands.items[i].count)
			operands.items[kept++] = operands.items[i];
	operands.count = kept;
	if (!kept)
		operand_check(paths->items[0], "no output of the build holds CUDA device code");
	operands_read(&operands);
	operands_note_unbuilt(&operands);
	return operands;
}

int runs_on_command(struct arguments arguments)
{
	const char *given = arguments_get(&arguments, "--driver");
	bool all = arguments_get(&arguments, "--all");
	struct runs_on_question question = {.json = arguments_get(&arguments, "--json")};

	if (given)
		question.driver = runs_on_driver(given);
	if (!arguments.operands.count)
		die("runs-on needs a file; see kmk runs-on --help");
	struct list paths = runs_on_sort_operands(&arguments.operands, &question.gpus);
	if (all && question.gpus.count)
		die("--all lists every GPU, so it cannot go with an ARCH; leave one out");
	struct operands operands = runs_on_load(&paths);

	if (!question.gpus.count && !all) {
		struct gpus visible = gpus_probe();

		question.gpus = visible.archs;
		if (!given && visible.archs.count)
			question.driver =
				(struct driver){.version = visible.driver, .sees_gpu = true};
	}
	question.survey = !question.gpus.count;
	for (const struct chip *chip = chips; question.survey && chip->number; chip++)
		archs_add(&question.gpus, (struct arch){.number = chip->number, .real = true});
	return runs_on_report(&paths, &operands, &question) || question.survey ? 0
	                                                                       : EXIT_CHECK_FAILED;
}
