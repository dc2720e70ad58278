#include "report/survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "compiler/nvcc.h"
#include "run/machine.h"
#include "state/history.h"
#include "state/stale.h"

#define SURVEY_USUAL_GPUS "75 80 86 89 90 100 120"

/* A compile bounds the build if it is this long, and would on a machine with this many cores. */
enum { SURVEY_LONG_MS = 1000, SURVEY_USUAL_CORES = 8, SURVEY_MOST_ADVICE = 5 };

const char *const phase_names[PHASE_COUNT] = {"preprocess", "cicc", "ptxas", "host code", "other"};

char *format_time(uint64_t milliseconds)
{
	if (milliseconds < 1000)
		return format("%" PRIu64 " ms", milliseconds);
	if (milliseconds < 120000)
		return format("%.1f s", (double)milliseconds / 1000);
	return format("%" PRIu64 " min %" PRIu64 " s", milliseconds / 60000,
	              milliseconds / 1000 % 60);
}

const char *format_amount(long amount)
{
	return amount == UNKNOWN ? "-" : format("%ld", amount);
}

uint64_t output_duration(const struct inventory_output *output)
{
	uint64_t duration = output->job->record->duration;

	for (size_t i = 0; i < output->job->parts.count; i++)
		duration += job_record(output->job->parts.items[i])->duration;
	return duration;
}

static struct fit *survey_judge(const struct archs *gpus, const struct inventory_output *output)
{
	struct fit *fits = NULL;
	struct input input = {0};

	if (output->input.count && !input_open(output->job->path, SCOPE_LOADABLE, &input) &&
	    !input_read(&input))
		fits = allocate(gpus->count * sizeof(*fits));
	for (size_t i = 0; fits && i < gpus->count; i++) {
		struct fit fit = fit_judge(&input, gpus->items[i].number, (struct driver){0});

		fits[i] = (struct fit){.grade = fit.grade, .reason = fit.reason};
	}
	input_close(&input);
	return fits;
}

static void survey_outputs(struct survey *survey)
{
	const struct inventory *inventory = &survey->inventory;
	struct list usual = list_split(SURVEY_USUAL_GPUS, " ");
	struct arch gpu;

	for (size_t i = 0; i < usual.count; i++)
		if (arch_parse(usual.items[i], &gpu))
			archs_add(&survey->gpus, gpu);
	for (const struct inventory_output *output = inventory->outputs;
	     output != END_OF(inventory->outputs, inventory->output_count); output++) {
		for (size_t i = 0; i < output->input.count; i++)
			archs_add(&survey->gpus, (struct arch){.number = output->input.images[i].sm,
			                                       .real = true});
		if (!output->repeats)
			breakdown_add(&survey->sizes, &output->input);
	}
	breakdown_sort(&survey->sizes);
	survey->fits = allocate(inventory->output_count * sizeof(struct fit *));
	for (size_t i = 0; i < inventory->output_count; i++)
		survey->fits[i] = survey_judge(&survey->gpus, &inventory->outputs[i]);
}

static enum phase survey_phase(const char *step)
{
	if (starts_with(step, "preprocess"))
		return PHASE_PREPROCESS;
	if (starts_with(step, "cicc") || starts_with(step, "front end"))
		return PHASE_CICC;
	if (starts_with(step, "ptxas"))
		return PHASE_PTXAS;
	return starts_with(step, "host") || one_of(step, "cudafe++ assemble") ? PHASE_HOST
	                                                                      : PHASE_OTHER;
}

/* A record keeps the time of the last whole compile, so a shorter run is known by its steps. */
static struct timed_job survey_time(const struct job *job)
{
	struct journal journal = journal_load(job->config->state, job->id);
	struct timed_job timed = {
		.job = job, .started = job->record->started, .whole = job->record->duration};
	uint64_t steps = 0;

	for (size_t i = 0; i < journal.count; i++) {
		timed.phases[survey_phase(journal.steps[i].name)] += journal.steps[i].duration;
		timed.reused |= journal.steps[i].reused;
		steps += journal.steps[i].duration;
	}
	timed.duration = timed.reused && steps < timed.whole ? steps : timed.whole;
	return timed;
}

static int survey_start_order(const void *left, const void *right)
{
	const struct timed_job *a = left, *b = right;

	return (a->started > b->started) - (a->started < b->started);
}

static void survey_times(struct survey *survey)
{
	const struct jobs *jobs = &survey->plan->jobs;

	survey->timed = allocate(jobs->count * sizeof(*survey->timed));
	for (size_t i = 0; i < jobs->count; i++) {
		if (!job_runs_tools(jobs->items[i]) || !job_record(jobs->items[i])->started)
			continue;
		survey->timed[survey->timed_count++] = survey_time(jobs->items[i]);
		survey->work += jobs->items[i]->record->duration;
	}
	qsort(survey->timed, survey->timed_count, sizeof(*survey->timed), survey_start_order);
}

/* .split spreads a source's kernels over cores, in cicc and ptxas alone. */
static const char *survey_remedy(const struct survey *survey, const struct timed_job *timed)
{
	const struct inventory *inventory = &survey->inventory;
	const struct inventory_kernel *largest = NULL;
	const struct job *job = timed->job;
	uint64_t device = timed->phases[PHASE_CICC] + timed->phases[PHASE_PTXAS], code = 0;
	uint64_t host = timed->phases[PHASE_HOST] + timed->phases[PHASE_PREPROCESS];

	if (job->rule->by_host)
		return "divide it into smaller files";
	if (!timed->reused && host > device)
		return "most of that is headers and host code, so include less, or move the host "
		       "code to a .cpp file";
	for (const struct inventory_kernel *entry = inventory->kernels;
	     entry != END_OF(inventory->kernels, inventory->kernel_count); entry++)
		if (entry->compile == job &&
		    (!largest || entry->kernel->footprint > largest->kernel->footprint))
			largest = entry;
	for (size_t i = 0; largest && i < inventory->kernel_count; i++)
		if (inventory->kernels[i].compile == job &&
		    inventory->kernels[i].image == largest->image)
			code += inventory->kernels[i].kernel->footprint;
	if (largest && 3 * largest->kernel->footprint > 2 * code)
		return format("most of its code is the one kernel %s, so splitting it gains little",
		              largest->template_name);
	if (!largest || job_splits(job) || job->unit->flags.own_threads ||
	    !list_has(&job->toolkit->abilities, "--split-compile"))
		return "divide it into smaller files";
	return format("try %s.split = 1", job->unit->source);
}

/* No number of cores ends a build before its longest compile does. */
static void survey_advise(struct survey *survey)
{
	uint64_t cores = (uint64_t)machine_cores(), least = SURVEY_LONG_MS;
	struct map named = {0};

	cores = cores > SURVEY_USUAL_CORES ? cores : SURVEY_USUAL_CORES;
	while (survey->advice.count < SURVEY_MOST_ADVICE) {
		const struct timed_job *longest = NULL;

		for (const struct timed_job *timed = survey->timed;
		     timed != END_OF(survey->timed, survey->timed_count); timed++)
			if (timed->job->rule->compiles &&
			    !map_get(&named, timed->job->unit->source) &&
			    (!longest || timed->whole > longest->whole))
				longest = timed;

		uint64_t time = longest ? longest->whole : 0;
		if (time < least || time * cores < survey->work)
			return;
		/* Splitting the longest gains nothing while another is nearly as long. */
		if (!survey->advice.count && time * 3 / 4 > least)
			least = time * 3 / 4;
		map_mark(&named, longest->job->unit->source);
		list_add(&survey->advice,
		         format("%s takes %s, %" PRIu64
		                "%% of all the work, and bounds the build from -j%" PRIu64
		                " on; %s",
		                longest->job->unit->source, format_time(time),
		                100 * time / survey->work, survey->work / time + 1,
		                survey_remedy(survey, longest)));
	}
}

/* A variant's macros often end up in template arguments, so those do not count. */
static int survey_compare_kernels(const struct inventory_kernel *a,
                                  const struct inventory_kernel *b)
{
	int order = strcmp(inventory_source(a), inventory_source(b));

	order = order ? order : strcmp(a->template_name, b->template_name);
	order = order ? order : (int)a->image->kind - (int)b->image->kind;
	return order ? order : arch_compare(image_arch(a->image), image_arch(b->image));
}

bool variants_compete(const struct inventory_kernel *a, const struct inventory_kernel *b)
{
	return survey_compare_kernels(a, b) == 0;
}

static int survey_variant_order(const void *left, const void *right)
{
	const struct inventory_kernel *a = *(const struct inventory_kernel *const *)left;
	const struct inventory_kernel *b = *(const struct inventory_kernel *const *)right;
	int order = survey_compare_kernels(a, b);

	order = order ? order : strverscmp(inventory_variant(a), inventory_variant(b));
	return order ? order : (a > b) - (a < b);
}

static void survey_kernels(struct survey *survey)
{
	const struct inventory *inventory = &survey->inventory;
	struct map names = {0};

	survey->variants = allocate(inventory->kernel_count * sizeof(struct inventory_kernel *));
	for (const struct inventory_kernel *entry = inventory->kernels;
	     entry != END_OF(inventory->kernels, inventory->kernel_count); entry++) {
		survey->kernel_count += map_mark(&names, entry->kernel->name);
		if (inventory_variant(entry))
			survey->variants[survey->variant_count++] = entry;
	}
	qsort(survey->variants, survey->variant_count, sizeof(struct inventory_kernel *),
	      survey_variant_order);
	map_free(&names);
}

struct survey survey_take(const struct plan *plan)
{
	struct survey survey = {.plan = plan, .inventory = inventory_take(plan)};

	survey.changes = changes_gather(&survey.inventory);
	survey_outputs(&survey);
	survey_kernels(&survey);
	survey_times(&survey);
	survey_advise(&survey);
	return survey;
}
