#include "ship/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/table.h"
#include "compiler/nvcc.h"
#include "run/machine.h"
#include "ship/manifest.h"
#include "state/stale.h"

#define REPORT_NAME "report.html"
#define REPORT_USUAL_GPUS "75 80 86 89 90 100 120"

/* A compile bounds the build if it is this long, and would on a machine with this many cores. */
enum { REPORT_LONG_MS = 1000, REPORT_USUAL_CORES = 8, REPORT_MOST_ADVICE = 5 };

char *report_time(uint64_t milliseconds)
{
	if (milliseconds < 1000)
		return format("%" PRIu64 " ms", milliseconds);
	if (milliseconds < 120000)
		return format("%.1f s", (double)milliseconds / 1000);
	return format("%" PRIu64 " min %" PRIu64 " s", milliseconds / 60000,
	              milliseconds / 1000 % 60);
}

const char *report_amount(long amount)
{
	return amount == UNKNOWN ? "-" : format("%ld", amount);
}

/* Linked machine code knows every figure, relocatable code some, and PTX hardly any. */
static int report_knowledge(const struct image *image)
{
	return image->kind != IMAGE_CUBIN ? 0 : image->relocatable ? 1 : 2;
}

/* Each kernel is shown in the form that knows most, once for each arch. */
static void report_add_rows(struct report *report, const struct job *job, const struct input *input)
{
	struct map shown = {0};

	for (int knowledge = 2; knowledge >= 0; knowledge--) {
		size_t first = report->row_count;

		for (const struct image *image = input->images;
		     image < input->images + input->count; image++) {
			for (size_t i = 0;
			     report_knowledge(image) == knowledge && i < image->kernel_count; i++) {
				struct report_row row = {job, image, &image->kernels[i]};

				if (map_get(&shown, row.kernel->name))
					continue;
				report->rows = grow(report->rows, report->row_count, sizeof(row));
				report->rows[report->row_count++] = row;
			}
		}
		for (size_t i = first; i < report->row_count; i++)
			map_mark(&shown, report->rows[i].kernel->name);
	}
	map_free(&shown);
}

static void report_add_output(struct report *report, const struct job *job)
{
	struct report_output output = {.job = job, .duration = job->record->duration};

	for (size_t i = 0; i < job->parts.count; i++)
		output.duration += job_record(job->parts.items[i])->duration;
	if (job->record->status == STATUS_BUILT && job->record->archs) {
		const char *problem = input_load(job->path, &output.input);

		if (problem) {
			warn("%s: %s; its kernels are left out", job->path, problem);
			output.input.count = 0;
		}
	}
	if (output.input.count && (!job->rule->archive || !job->binary->shared))
		report_add_rows(report, job, &output.input);
	for (size_t i = 0; i < output.input.count; i++)
		archs_add(&report->gpus,
		          (struct arch){.number = output.input.images[i].sm, .real = true});
	report->outputs = grow(report->outputs, report->output_count, sizeof(output));
	report->outputs[report->output_count++] = output;
}

static void report_judge(const struct report *report, struct report_output *output)
{
	struct input input;

	if (!output->input.count || input_open(output->job->path, SCOPE_LOADABLE, &input))
		return;
	if (!input_read(&input)) {
		output->fits = allocate(report->gpus.count * sizeof(*output->fits));
		for (size_t i = 0; i < report->gpus.count; i++) {
			struct fit fit =
				fit_judge(&input, report->gpus.items[i].number, (struct driver){0});

			output->fits[i] = (struct fit){.grade = fit.grade, .reason = fit.reason};
		}
	}
	input_close(&input);
}

static int report_start_order(const void *left, const void *right)
{
	uint64_t a = (*(struct job *const *)left)->record->started;
	uint64_t b = (*(struct job *const *)right)->record->started;

	return (a > b) - (a < b);
}

static void report_gather_times(struct report *report)
{
	const struct plan *plan = report->plan;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if (!job_runs_tools(job) || !job_record(job)->started)
			continue;
		jobs_add(&report->timed, job);
		report->work += job->record->duration;
	}
	if (report->timed.count)
		qsort(report->timed.items, report->timed.count, sizeof(struct job *),
		      report_start_order);
}

static const char *report_remedy(const struct plan *plan, const struct job *job)
{
	if (job->rule->by_host || job_splits(job) || job->unit->flags.own_threads ||
	    !list_has(&plan->toolkit.abilities, "--split-compile"))
		return "divide it into smaller files";
	return format("try %s.split = 1", job->unit->source);
}

/* No number of cores ends a build before its longest compile does. */
static void report_advise(struct report *report)
{
	uint64_t cores = (uint64_t)machine_cores(), least = REPORT_LONG_MS;
	struct map named = {0};

	cores = cores > REPORT_USUAL_CORES ? cores : REPORT_USUAL_CORES;
	while (report->advice.count < REPORT_MOST_ADVICE) {
		const struct job *longest = NULL;

		for (size_t i = 0; i < report->timed.count; i++) {
			const struct job *job = report->timed.items[i];

			if (job->rule->compiles && !map_get(&named, job->unit->source) &&
			    (!longest || job->record->duration > longest->record->duration))
				longest = job;
		}

		uint64_t time = longest ? longest->record->duration : 0;
		if (time < least || time * cores < report->work)
			return;
		/* Splitting the longest gains nothing while another is nearly as long. */
		if (!report->advice.count && time * 3 / 4 > least)
			least = time * 3 / 4;
		map_mark(&named, longest->unit->source);
		list_add(&report->advice,
		         format("%s takes %s, %" PRIu64 "%% of all the work, and bounds the build "
		                "from -j%" PRIu64 " on; %s",
		                longest->unit->source, report_time(time), 100 * time / report->work,
		                report->work / time + 1, report_remedy(report->plan, longest)));
	}
}

static void report_print_row(struct table *table, const struct report_row *row)
{
	const struct kernel *kernel = row->kernel;
	struct occupancy occupancy = kernel_occupancy(row->image, kernel, 0, 0);

	table_add(table, row->job->file);
	table_add(table, image_arch_name(row->image));
	table_add(table, report_amount(kernel->registers));
	table_add(table, report_amount(kernel->stack));
	table_add(table, report_amount(kernel->spills));
	table_add(table, report_amount(kernel->shared));
	table_add(table, occupancy.threads ? format("%d%%", occupancy_percent(occupancy)) : "-");
	table_add(table, occupancy.threads ? occupancy.limiter : "");
	table_add(table, demangled(kernel->name));
}

static void report_print(const struct report *report)
{
	struct table kernels = {
		.headings =
			"OUTPUT ARCH >REGS >STACK >SPILLS >SHARED >OCCUPANCY LIMITED_BY KERNEL"};
	struct table outputs = {.headings = "OUTPUT >SIZE >TIME ARCHS SKIPPED"};
	struct buffer out = {0};

	for (size_t i = 0; i < report->row_count; i++)
		report_print_row(&kernels, &report->rows[i]);
	for (size_t i = 0; i < report->output_count; i++) {
		const struct report_output *output = &report->outputs[i];
		const struct record *record = output->job->record;
		bool built = record->status == STATUS_BUILT;

		table_add(&outputs, built ? output->job->file : job_title(output->job));
		table_add(&outputs, built ? format_size(record->size) : "-");
		table_add(&outputs, built ? report_time(output->duration) : "-");
		table_add(&outputs, built && record->archs ? record->archs : "");
		table_add(&outputs, record->reason ? record->reason : "");
	}
	table_finish(&kernels, "", &out);
	buffer_add(&out, out.size ? "\n" : "");
	table_finish(&outputs, "", &out);
	buffer_add(&out, "\n");
	for (size_t i = 0; i < report->advice.count; i++) {
		buffer_add_printable(&out, report->advice.items[i]);
		buffer_add(&out, "\n");
	}
	buffer_printf(&out, "The whole report is in %s\n",
	              path_join(report->plan->config.build, REPORT_NAME));
	print_buffer(&out);
}

int report_goal(struct plan *plan)
{
	struct report report = {.plan = plan};
	struct jobs jobs = manifest_jobs(plan);
	struct list usual = list_split(REPORT_USUAL_GPUS, " ");
	struct map names = {0};
	struct arch gpu;

	for (size_t i = 0; i < usual.count; i++)
		if (arch_parse(usual.items[i], &gpu))
			archs_add(&report.gpus, gpu);
	for (size_t i = 0; i < jobs.count; i++)
		if (!jobs.items[i]->rule->alias)
			report_add_output(&report, jobs.items[i]);
	for (size_t i = 0; i < report.output_count; i++)
		report_judge(&report, &report.outputs[i]);
	for (size_t i = 0; i < report.row_count; i++)
		report.kernel_count += map_mark(&names, report.rows[i].kernel->name);
	report_gather_times(&report);
	report_advise(&report);
	side_file_write(&plan->config, REPORT_NAME, report_page(&report));
	report_print(&report);
	return 0;
}
