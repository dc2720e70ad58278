#include "report/report.h"

#include <limits.h>
#include <stdlib.h>

#include "analysis/kernel_name.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/table.h"
#include "state/manifest.h"

#define REPORT_NAME "report.html"
#define REPORT_FIGURES ">INSTRS >REGS >STACK >SPILLS >SHARED >OCCUPANCY LIMITED_BY"

/* A table that fits a screen is shown whole. Of a longer one, only the rows that matter most. */
enum { REPORT_WHOLE_ROWS = 40, REPORT_FEW_ROWS = 8 };

struct report_ranked {
	const void *item;
	long weight;
	size_t place;
};

struct report_ranking {
	struct report_ranked *items;
	size_t count;
};

static void report_rank(struct report_ranking *ranking, const void *item, long weight)
{
	ranking->items = grow(ranking->items, ranking->count, sizeof(*ranking->items));
	ranking->items[ranking->count] = (struct report_ranked){item, weight, ranking->count};
	ranking->count++;
}

static int report_weight_order(const void *left, const void *right)
{
	const struct report_ranked *a = left, *b = right;

	return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1)
	                              : (a->place > b->place) - (a->place < b->place);
}

/* Puts the heaviest first, and otherwise keeps the order. */
static void report_sort(struct report_ranking *ranking)
{
	if (ranking->count)
		qsort(ranking->items, ranking->count, sizeof(*ranking->items), report_weight_order);
}

/* Leaves out a table with no rows. */
static void report_add_section(struct buffer *out, const char *title, struct table *table)
{
	if (!table->cells.size)
		return;
	buffer_printf(out, "%s\n", title);
	table_finish(table, "", out);
	buffer_add(out, "\n");
}

static void report_add_figures(struct table *table, const struct inventory_kernel *entry)
{
	const struct kernel *kernel = entry->kernel;
	const long amounts[] = {kernel->instructions, kernel->registers, kernel->stack,
	                        kernel->spills, kernel->shared};
	struct occupancy occupancy = kernel_occupancy(entry->image, kernel, 0, 0);

	table_add(table, image_arch_name(entry->image));
	for (size_t i = 0; i < COUNT_OF(amounts); i++)
		table_add(table, format_amount(amounts[i]));
	table_add(table, occupancy.threads ? format("%d%%", occupancy_percent(occupancy)) : "-");
	table_add(table, occupancy.threads ? occupancy.limiter : "");
	table_add(table, kernel_name_clip(copy_text(entry->short_name)));
}

static void report_add_all_kernels(struct buffer *out, const struct inventory *inventory)
{
	struct table table = {.headings = "OUTPUT ARCH " REPORT_FIGURES " KERNEL"};

	for (const struct inventory_kernel *entry = inventory->kernels;
	     entry != END_OF(inventory->kernels, inventory->kernel_count); entry++) {
		if (inventory_variant(entry))
			continue;
		table_add(&table, entry->output->job->file);
		report_add_figures(&table, entry);
	}
	report_add_section(out, "Kernels", &table);
}

/* One template could fill the table, so each is shown by its worst instance. */
static void report_add_worst(struct buffer *out, const char *title, struct report_ranking *ranking)
{
	struct table table = {.headings = "SOURCE ARCH " REPORT_FIGURES " KERNEL"};
	struct map shown = {0};

	report_sort(ranking);
	for (size_t i = 0; i < ranking->count && shown.count < REPORT_FEW_ROWS; i++) {
		const struct inventory_kernel *entry = ranking->items[i].item;

		if (!map_mark(&shown, entry->template_name))
			continue;
		table_add(&table, inventory_source(entry));
		report_add_figures(&table, entry);
	}
	report_add_section(
		out, format("%s: %zu; the worst of each template", title, ranking->count), &table);
}

static void report_add_trouble(struct buffer *out, const struct inventory *inventory)
{
	struct report_ranking spilling = {0}, crowded = {0};

	for (const struct inventory_kernel *entry = inventory->kernels;
	     entry != END_OF(inventory->kernels, inventory->kernel_count); entry++) {
		long occupancy = occupancy_of(entry->image, entry->kernel);

		if (entry->kernel->spills > 0)
			report_rank(&spilling, entry, entry->kernel->spills);
		if (occupancy != UNKNOWN && occupancy < 100)
			report_rank(&crowded, entry, -occupancy);
	}
	buffer_add(out, spilling.count ? "" : "No kernel is known to spill.\n\n");
	report_add_worst(out, "Kernels that spill", &spilling);
	report_add_worst(out, "Kernels below full occupancy", &crowded);
}

static void report_add_templates(struct buffer *out, const struct breakdown *sizes)
{
	struct table table = {.headings = ">SIZE >SHARE >KERNELS TEMPLATE"};
	size_t rows = 0;

	for (size_t i = 0; i < sizes->templates.count && rows < REPORT_FEW_ROWS; i++) {
		const struct part *part = sizes->templates.items[i];

		if (!part->count || !sizes->total.stored)
			continue;
		table_add(&table, format_size(part->stored));
		table_printf(&table, "%.1f%%",
		             100.0 * (double)part->stored / (double)sizes->total.stored);
		table_printf(&table, "%zu", part->count);
		table_add(&table, part->name);
		rows++;
	}
	report_add_section(out,
	                   format("The largest templates, in %s of device code%s",
	                          format_size(sizes->total.stored),
	                          sizes->wasted.count ? format(", of which %s is repeated kernels",
	                                                       format_size(sizes->wasted.stored))
	                                              : ""),
	                   &table);
}

static void report_add_variants(struct buffer *out, const struct survey *survey)
{
	struct table table = {.headings = "SOURCE VARIANT ARCH " REPORT_FIGURES " KERNEL"};
	size_t rows = 0;

	/* A kernel's variants are never parted, however many they are. */
	for (; rows < survey->variant_count; rows++) {
		const struct inventory_kernel *entry = survey->variants[rows];
		bool continues = rows && variants_compete(survey->variants[rows - 1], entry);

		if (rows >= REPORT_WHOLE_ROWS && !continues)
			break;
		table_add(&table, continues ? "" : inventory_source(entry));
		table_add(&table, inventory_variant(entry));
		report_add_figures(&table, entry);
	}
	report_add_section(out,
	                   rows < survey->variant_count ? format("Variants: the first %zu of %zu",
	                                                         rows, survey->variant_count)
	                                                : "Variants",
	                   &table);
}

static void report_add_slowest(struct buffer *out, const struct survey *survey)
{
	struct table table = {
		.headings = "SOURCE >TIME >PREPROCESS >CICC >PTXAS >HOST_CODE >MEMORY FOR STEPS"};
	struct report_ranking ranking = {0};

	for (size_t i = 0; i < survey->timed_count; i++)
		if (survey->timed[i].job->rule->compiles)
			report_rank(&ranking, &survey->timed[i], (long)survey->timed[i].whole);
	report_sort(&ranking);
	for (size_t i = 0; i < ranking.count && i < REPORT_FEW_ROWS; i++) {
		const struct timed_job *timed = ranking.items[i].item;
		const struct job *job = timed->job;

		table_add(&table, unit_title(job->unit));
		table_add(&table, format_time(timed->whole));
		for (enum phase phase = 0; phase < PHASE_OTHER; phase++)
			table_add(&table,
			          timed->phases[phase] ? format_time(timed->phases[phase]) : "");
		table_add(&table, format_size(job->record->peak));
		table_add(&table, job->binary ? job->binary->name : job->file);
		table_add(&table, timed->reused ? "some reused" : "");
	}
	report_add_section(out,
	                   format("The slowest sources, in %s of work", format_time(survey->work)),
	                   &table);
}

/* Of many outputs, those that were skipped and the largest. */
static void report_add_outputs(struct buffer *out, const struct inventory *inventory)
{
	struct table table = {.headings = "OUTPUT >SIZE >TIME ARCHS SKIPPED"};
	bool whole = inventory->output_count <= REPORT_WHOLE_ROWS;
	struct report_ranking ranking = {0};
	size_t rows = whole ? inventory->output_count : 2 * REPORT_FEW_ROWS;

	for (size_t i = 0; i < inventory->output_count; i++) {
		const struct record *record = inventory->outputs[i].job->record;

		report_rank(&ranking, &inventory->outputs[i],
		            whole                            ? 0
		            : record->status == STATUS_BUILT ? (long)record->size
		                                             : LONG_MAX);
	}
	report_sort(&ranking);
	for (size_t i = 0; i < rows && i < ranking.count; i++) {
		const struct inventory_output *output = ranking.items[i].item;
		const struct record *record = output->job->record;
		bool built = record->status == STATUS_BUILT;

		table_add(&table, built ? output->job->file : job_title(output->job));
		table_add(&table, built ? format_size(record->size) : "-");
		table_add(&table, built ? format_time(output_duration(output)) : "-");
		table_add(&table, built && record->archs ? record->archs : "");
		table_add(&table, record->reason ? record->reason : "");
	}
	report_add_section(
		out,
		whole ? "Outputs"
		      : format("Outputs: %zu; the skipped and the largest", ranking.count),
		&table);
}

int report_goal(struct plan *plan)
{
	struct survey survey = survey_take(plan);
	struct buffer out = {0};

	side_file_write(&plan->config, REPORT_NAME, page_text(&survey));
	if (survey.inventory.kernel_count <= REPORT_WHOLE_ROWS) {
		report_add_all_kernels(&out, &survey.inventory);
	} else {
		report_add_trouble(&out, &survey.inventory);
		report_add_templates(&out, &survey.sizes);
	}
	report_add_variants(&out, &survey);
	report_add_outputs(&out, &survey.inventory);
	report_add_slowest(&out, &survey);
	if (survey.changes.count) {
		buffer_add(&out, "What the last build changed\n");
		changes_add_table(&out, &survey.changes, REPORT_FEW_ROWS);
		buffer_add(&out, "\n");
	}
	for (size_t i = 0; i < survey.advice.count; i++) {
		buffer_add_printable(&out, survey.advice.items[i]);
		buffer_add(&out, "\n");
	}
	buffer_printf(&out, "The whole report is in %s\n",
	              path_join(plan->config.build, REPORT_NAME));
	print_buffer(&out);
	return 0;
}
