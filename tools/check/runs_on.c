#include "check/runs_on.h"

#include <stdlib.h>

#include "base/arguments.h"
#include "base/dynamic.h"
#include "base/json.h"
#include "base/table.h"
#include "check/fit.h"
#include "check/subjects.h"
#include "cuda/probe.h"

enum { RUNS_ON_NAMES_SHOWN = 10 };

static const char runs_on_usage[] =
	"usage: kmk runs-on FILE [ARCH]... [OPTION]...\n\n"
	"Says for each GPU whether FILE runs natively, by JIT or not at all, and which kernels\n"
	"are missing. Exits 1 unless every kernel runs on each ARCH. With no ARCH it asks about\n"
	"the visible GPUs and their driver; with none of those it lists all GPUs, and exits 0.\n\n"
	"  --driver X.Y   the driver's CUDA version, such as 12.4, or release, such as 550.54\n"
	"  --all          list all GPUs, even if this machine has one\n"
	"  --json         JSON\n";

static int runs_on_driver(const char *text)
{
	long number = strtol(text, NULL, 10);
	int version = number >= 100 && number < 1000 ? cuda_for_driver_release((int)number)
	                                             : cuda_version_parse(text);

	if (text[strspn(text, "0123456789.")] || version < 9000 || version >= 50000)
		die("--driver '%s' is not a driver; give a CUDA version such as 12.4, or a release "
		    "from 450 on, such as 550.54",
		    text);
	return version;
}

/* A suffix or compute_ names the same GPU, so a build's own arch list can be passed. */
static struct archs runs_on_named(const struct list *operands)
{
	struct list rest = {operands->items + 1, operands->count - 1};
	struct list words = list_split(list_join(&rest, " "), " ,;");
	struct archs gpus = {0};
	struct arch arch;

	if (rest.count && !words.count)
		die("the ARCH is empty; write it as sm_90, 90 or 9.0, or leave it out");
	for (size_t i = 0; i < words.count; i++) {
		if (!arch_parse(replaced(lowered(words.items[i]), "+ptx", ""), &arch))
			die("'%s' is not a GPU arch; write it as sm_90, 90 or 9.0", words.items[i]);
		archs_add(&gpus, (struct arch){.number = arch.number, .real = true});
	}
	return gpus;
}

static void runs_on_add_json(struct buffer *out, int gpu, const struct fit *fit, bool passes)
{
	buffer_printf(out,
	              "\n  {\"arch\": \"sm_%d\", \"runs\": \"%s\", \"ok\": %s, \"images\": ", gpu,
	              fit_name(fit->grade), passes ? "true" : "false");
	json_add_list(out, &fit->images);
	buffer_add(out, ", \"reason\": ");
	json_add_string(out, fit->reason);
	buffer_add(out, ", \"missing\": ");
	json_add_list(out, &fit->missing);
	buffer_add(out, "}");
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

/* True if every kernel runs on each. */
static bool runs_on_report(const struct input *input, const struct archs *gpus, int driver,
                           bool json, bool survey)
{
	struct table table = {.headings = "GPU SUCH_AS RUNS FROM WHY"};
	struct buffer out = {0}, missing = {0};
	bool all_pass = true;

	if (json) {
		buffer_add(&out, "{\"schema\": 1, \"path\": ");
		json_add_string(&out, input->path);
		buffer_add(&out, ", \"driver\": ");
		json_add_string(&out, driver ? cuda_version_name(driver) : NULL);
		buffer_add(&out, ", \"gpus\": [");
	}
	for (size_t i = 0; i < gpus->count; i++) {
		int gpu = gpus->items[i].number;
		struct fit fit = fit_judge(input, gpu, driver);

		all_pass = all_pass && fit_passes(input, &fit);
		if (json) {
			buffer_add(&out, i ? "," : "");
			runs_on_add_json(&out, gpu, &fit, fit_passes(input, &fit));
			continue;
		}
		runs_on_add_row(&table, gpu, &fit);
		if (fit.missing.count && (fit.grade == FIT_PARTIAL || !survey))
			runs_on_add_missing(&missing, gpu, &fit.missing);
	}
	table_finish(&table, "", &out);
	buffer_add(&out, json ? "\n]}\n" : buffer_text(&missing));
	print_buffer(&out);
	return all_pass;
}

int runs_on_command(int argc, char **argv)
{
	struct arguments arguments =
		arguments_read(argc, argv, runs_on_usage, "--all --json", "--driver");
	const char *given = arguments_get(&arguments, "--driver");
	int driver = given ? runs_on_driver(given) : 0;
	bool all = arguments_get(&arguments, "--all");
	struct input input;

	if (!arguments.operands.count)
		die("runs-on needs a file; see kmk runs-on --help");
	const char *path = arguments.operands.items[0];
	struct archs gpus = runs_on_named(&arguments.operands);
	if (all && gpus.count)
		die("--all lists every GPU, so it cannot go with an ARCH");
	subject_check(path, input_open(path, SCOPE_LOADABLE, &input));
	subject_need_images(&input);
	subject_check(path, input_read(&input));

	if (!gpus.count && !all) {
		struct gpus visible = gpus_probe();

		gpus = visible.archs;
		driver = given || !gpus.count ? driver : visible.driver;
	}
	bool survey = !gpus.count;
	for (const struct chip *chip = chips; survey && chip->number; chip++)
		archs_add(&gpus, (struct arch){.number = chip->number, .real = true});
	bool all_pass =
		runs_on_report(&input, &gpus, driver, arguments_get(&arguments, "--json"), survey);
	return all_pass || survey ? 0 : EXIT_CHECK_FAILED;
}
