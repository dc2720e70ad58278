#include "report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/asset.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "report/times.h"

ASSET(page_style, "report.css");
ASSET(page_script, "report.js");

enum { PAGE_LANE_HEIGHT = 28, PAGE_AXIS_HEIGHT = 22, PAGE_MOST_TICKS = 10 };
enum { PAGE_MOST_TILES = 200, PAGE_MOST_CHANGES = 200 };

/* Safe as content and inside an attribute's double quotes. */
static const char *page_escaped(const char *text)
{
	struct buffer printable = {0}, safe = {0};

	buffer_add_printable(&printable, text);
	for (const char *c = buffer_text(&printable); *c; c++) {
		if (strchr("&<>\"'", *c))
			buffer_printf(&safe, "&#%d;", *c);
		else
			buffer_add_bytes(&safe, c, 1);
	}
	buffer_free(&printable);
	return buffer_text(&safe);
}

/* Headings as in base/table.h. The row is left open. */
static void page_open_table(struct buffer *page, const char *id, const char *headings)
{
	struct list names = list_split(headings, " ");

	buffer_printf(page, "<div class=\"scroll\"><table id=\"%s\"><thead><tr>", id);
	for (size_t i = 0; i < names.count; i++) {
		bool number = *names.items[i] == '>';

		buffer_printf(page, "<th%s><b>%s</b></th>", number ? " class=\"n\"" : "",
		              replaced(names.items[i] + number, "_", " "));
	}
}

static void page_add_cell(struct buffer *page, const char *style, const char *text)
{
	buffer_printf(page, "<td class=\"%s\">%s</td>", style, page_escaped(text));
}

/* The texts that the kernels' rows refer to, each once. */
struct page_texts {
	struct list texts;
	struct map indices;
};

static size_t page_index(struct page_texts *texts, const char *text)
{
	size_t *index = map_get(&texts->indices, text);

	if (!index) {
		map_put(&texts->indices, text, index = allocate(sizeof(*index)));
		*index = texts->texts.count;
		list_add(&texts->texts, text);
	}
	return *index;
}

/* The order of the cells is the script's. */
static void page_add_kernel_data(struct json *json, const struct inventory_kernel *entry,
                                 struct page_texts *texts)
{
	const struct kernel *kernel = entry->kernel;
	struct occupancy occupancy = kernel_occupancy(entry->image, kernel, 0, 0);
	const char *variant = inventory_variant(entry);
	const char *source = variant ? format("%s (%s)", inventory_source(entry), variant)
	                             : inventory_source(entry);
	const char *labels[] = {entry->short_name, source, image_arch_name(entry->image)};
	const char *notes[] = {occupancy.threads ? occupancy.limiter : "", entry->output->job->file,
	                       entry->template_name};
	const long figures[] = {1,
	                        kernel->code_size,
	                        kernel->instructions,
	                        kernel->registers,
	                        kernel->stack,
	                        kernel->spills,
	                        kernel->shared,
	                        occupancy_of(entry->image, kernel)};

	json_array(json, NULL);
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		json_integer(json, NULL, page_index(texts, labels[i]));
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		json_integer(json, NULL, figures[i]);
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		json_integer(json, NULL, page_index(texts, notes[i]));
	json_end(json);
}

static void page_add_tile_data(struct json *json, const char *name, uint64_t stored, size_t count)
{
	json_array(json, NULL);
	json_text(json, NULL, name);
	json_integer(json, NULL, stored);
	json_integer(json, NULL, count);
	json_end(json);
}

static void page_add_template_data(struct json *json, const struct parts *templates)
{
	struct part rest = {0};
	size_t shown = 0;

	for (size_t i = 0; i < templates->count && templates->items[i]->stored; i++) {
		const struct part *part = templates->items[i];

		if (!part->count)
			continue;
		if (shown == PAGE_MOST_TILES) {
			part_grow(&rest, *part);
			continue;
		}
		shown++;
		page_add_tile_data(json, part->name, part->stored, part->count);
	}
	if (rest.stored)
		page_add_tile_data(json, "(smaller templates)", rest.stored, 0);
}

static void page_add_data(struct buffer *page, const struct survey *survey)
{
	struct page_texts texts = {0};
	struct json json = {.out = &(struct buffer){0}};

	json_object(&json, NULL);
	json_rows(&json, "kernels");
	for (size_t i = 0; i < survey->inventory.kernel_count; i++)
		page_add_kernel_data(&json, &survey->inventory.kernels[i], &texts);
	json_end(&json);
	json_array(&json, "templates");
	page_add_template_data(&json, &survey->sizes.templates);
	json_end(&json);
	json_texts(&json, "texts", &texts.texts);
	json_finish(&json);
	/* With no "<" in it, no name can end the element. */
	buffer_printf(page, "<script type=\"application/json\" id=\"data\">%s</script>\n",
	              replaced(json.out->data, "<", "\\u003c"));
}

static void page_add_kernels(struct buffer *page, const struct survey *survey)
{
	const struct breakdown *sizes = &survey->sizes;
	const struct part *rest = map_get(&sizes->templates.by_name, PART_REST);

	if (survey->inventory.kernel_count)
		buffer_printf(page,
		              "<h2>Size by template</h2>\n<p>%s of device code, of which %s is "
		              "symbols, data and headers, which are left out here%s. Click a "
		              "template to see its kernels.</p>\n<div id=\"map\"></div>\n",
		              format_size(sizes->total.stored),
		              format_size(rest ? rest->stored : 0),
		              sizes->wasted.count ? format(", and %s is repeated kernels",
		                                           format_size(sizes->wasted.stored))
		                                  : "");
	buffer_add(page, "<h2>Kernels</h2>\n<p>A template's row has the code of all its kernels, "
	                 "and the worst of their other figures; click it to open it. "
	                 "Occupancy assumes no dynamic shared memory.</p>\n"
	                 "<noscript><p>The map and this table need JavaScript.</p></noscript>\n"
	                 "<input id=\"filter\" type=\"search\" aria-label=\"Filter\" "
	                 "placeholder=\"Filter by kernel, source, output or arch\">\n");
	page_open_table(page, "kernels",
	                "Kernel Source Arch >Count >Code >Instructions >Registers >Stack >Spills "
	                ">Shared Occupancy Limited_by");
	buffer_add(page, "</tr></thead><tbody></tbody></table></div>\n");
}

static void page_add_changes(struct buffer *page, const struct build_changes *changes)
{
	struct change_figure figures[CHANGE_FIGURES];

	if (!changes->count)
		return;
	buffer_printf(page,
	              "<h2>What the last build changed</h2>\n<p>%zu changed, came or went, and %zu "
	              "in the same outputs stayed as they were.%s</p>\n",
	              changes->count, changes->unchanged,
	              changes->count > PAGE_MOST_CHANGES
	                      ? " These changed most; make kernels-changes lists all."
	                      : "");
	page_open_table(page, "changes",
	                "Kernel Output Arch Code >Instructions >Registers >Stack >Spills >Shared "
	                ">Occupancy");
	buffer_add(page, "</tr></thead><tbody>\n");
	for (size_t i = 0; i < changes->count && i < PAGE_MOST_CHANGES; i++) {
		const struct kernel_change *change = &changes->items[i];

		change_figures(change, figures);
		buffer_add(page, "<tr>");
		page_add_cell(page, "name wrap", change_name(change));
		page_add_cell(page, "name", change->output->job->file);
		page_add_cell(page, "", change->pair.arch);
		page_add_cell(page, "", change_word(change));
		for (size_t k = 0; k < CHANGE_FIGURES; k++)
			page_add_cell(page,
			              figures[k].trend > 0 ? "n bad"
			              : figures[k].trend   ? "n good"
			                                   : "n",
			              replaced(figures[k].text, "->", "\xe2\x86\x92"));
		buffer_add(page, "</tr>\n");
	}
	buffer_add(page, "</tbody></table></div>\n");
}

static void page_add_variants(struct buffer *page, const struct survey *survey)
{
	if (!survey->variant_count)
		return;
	buffer_add(page, "<h2>Variants</h2>\n<p>Each kernel beside its other variants. Those that "
	                 "were skipped are among the outputs below.</p>\n");
	page_open_table(page, "variants",
	                "Source Kernel Arch Variant >Instructions >Registers >Stack >Spills "
	                ">Shared >Occupancy");
	buffer_add(page, "</tr></thead><tbody>\n");
	for (size_t i = 0; i < survey->variant_count; i++) {
		const struct inventory_kernel *entry = survey->variants[i];
		const struct kernel *kernel = entry->kernel;
		const long figures[] = {kernel->instructions, kernel->registers, kernel->stack,
		                        kernel->spills, kernel->shared};
		bool continues = i && variants_compete(survey->variants[i - 1], entry);
		long occupancy = occupancy_of(entry->image, kernel);

		buffer_add(page, continues ? "<tr class=\"rival\">" : "<tr>");
		page_add_cell(page, "name", continues ? "" : inventory_source(entry));
		page_add_cell(page, "name wrap", entry->short_name);
		page_add_cell(page, "", image_arch_name(entry->image));
		page_add_cell(page, "name", inventory_variant(entry));
		for (size_t k = 0; k < COUNT_OF(figures); k++)
			page_add_cell(page, "n", format_amount(figures[k]));
		page_add_cell(page, "n", occupancy == UNKNOWN ? "-" : format("%ld%%", occupancy));
		buffer_add(page, "</tr>\n");
	}
	buffer_add(page, "</tbody></table></div>\n");
}

/* The quartiles of its launches, summed as its time is. */
static struct estimate page_spread(const struct timing *timing, const struct selection *wanted)
{
	struct estimate spread = {0};

	for (size_t i = 0; i < timing->count; i++) {
		const struct kernel_time *kernel = &timing->kernels[i].middle;
		double weight = timing->per_launch ? 1 : kernel->launches;

		if (!selection_has_kernel(wanted, kernel->symbol))
			continue;
		spread.low += weight * kernel->lower_quartile;
		spread.high += weight * kernel->upper_quartile;
	}
	return spread;
}

static bool page_timing_is_outdated(const struct timing *timing, const struct survey *survey)
{
	struct timing now = *timing;

	for (size_t i = 0; i < survey->plan->binary_count; i++) {
		struct job *job = survey->plan->binaries[i]->jobs.program;

		if (job && equal(job->name, timing->name))
			timing_identify(&now, job, &survey->inventory);
	}
	return !equal(now.code, timing->code);
}

/* `scale` turns a time into a percentage of the chart's width. */
static void page_add_timing(struct buffer *page, const struct timing *timing,
                            const struct timing *best, const struct selection *wanted, double scale)
{
	struct estimate total = timing->total, spread = page_spread(timing, wanted);
	struct estimate before = timing_before(timing, wanted);

	page_add_cell(page, "n", format("%zu", timing->rank));
	page_add_cell(page, "name",
	              concat(timing->variant ? timing->variant : timing->name, timing_marks(timing),
	                     NULL));
	buffer_printf(page,
	              "<td class=\"chart\"><div><i%s style=\"width:%.2f%%\"></i><b "
	              "style=\"left:%.2f%%;width:%.2f%%\"></b>",
	              timing->rank == 1 ? " class=\"best\"" : "", total.time * scale,
	              spread.low * scale, (spread.high - spread.low) * scale);
	if (before.time)
		buffer_printf(page, "<u style=\"left:%.2f%%\"></u>", before.time * scale);
	buffer_add(page, "</div></td>");
	page_add_cell(page, "n", format_nanoseconds(total.time));
	page_add_cell(page, "n", estimate_noise(total));
	page_add_cell(page, "n", timing == best ? "" : estimate_change(total, best->total));
	page_add_cell(page, "n",
	              before.time ? concat(format_nanoseconds(before.time),
	                                   timing_marks(timing->before), NULL)
	                          : "");
	page_add_cell(page,
	              total.high < before.low   ? "n good"
	              : total.low > before.high ? "n bad"
	                                        : "n",
	              estimate_change(total, before));
}

static void page_add_ranking(struct buffer *page, const struct timings *variants,
                             const struct selection *wanted, const struct survey *survey)
{
	const struct timing *best = variants->items, *end = best + variants->count;
	bool outdated = false;
	double longest = 1;

	for (const struct timing *timing = best; timing < end && timing->rank; timing++) {
		const double ends[] = {timing->total.time, page_spread(timing, wanted).high,
		                       timing_before(timing, wanted).time};

		for (size_t i = 0; i < COUNT_OF(ends); i++)
			longest = ends[i] > longest ? ends[i] : longest;
		outdated |= page_timing_is_outdated(timing, survey);
	}
	buffer_printf(page, "<p class=\"caption\">%s%s</p>\n",
	              page_escaped(timings_title(variants)),
	              outdated ? ". <span class=\"fair\">The code has changed since.</span>" : "");
	page_open_table(page, page_escaped(concat("times-", best->name, NULL)),
	                concat(">Rank Variant _ ", best->per_launch ? ">Per_launch" : ">Per_run",
	                       " >Noise >Slower >Before >Change", NULL));
	buffer_add(page, "</tr></thead><tbody>\n");
	for (const struct timing *timing = best; timing < end; timing++) {
		buffer_add(page, "<tr>");
		if (timing->rank)
			page_add_timing(page, timing, best, wanted, 100 / longest);
		else
			buffer_printf(
				page,
				"<td class=\"n\">-</td><td class=\"name\">%s</td><td class=\"no "
				"wrap\" colspan=\"6\">not ranked: %s</td>",
				page_escaped(timing->variant ? timing->variant : timing->name),
				page_escaped(timing->problem ? timing->problem : ""));
		buffer_add(page, "</tr>\n");
	}
	buffer_add(page, "</tbody></table></div>\n");
}

static void page_add_times(struct buffer *page, const struct survey *survey)
{
	struct times times = times_load(&survey->plan->config);
	struct selection wanted = {.globs = {&times.glob, times.glob != NULL}};
	struct timing *all = times.last.items;

	if (times.last.count)
		buffer_printf(
			page,
			"<h2>Times</h2>\n<p>From the last make kernels-time%s. A whisker spans "
			"the middle half of the launches, and a diamond marks the time before the "
			"last edit. " TRACE_CAVEAT "</p>\n",
			times.glob ? page_escaped(concat(" KERNEL=", times.glob, NULL)) : "");
	for (size_t first = 0, next = 0; first < times.last.count; first = next) {
		for (; next < times.last.count && equal(all[next].test, all[first].test); next++)
			timing_compare(&all[next], &times);
		page_add_ranking(page, &(struct timings){all + first, next - first}, &wanted,
		                 survey);
	}
}

static void page_add_number(struct buffer *page, bool known, uint64_t value, const char *text)
{
	buffer_printf(page, "<td class=\"n\" data-v=\"%" PRIu64 "\">%s</td>", known ? value : 0,
	              known ? text : "-");
}

static void page_add_output(struct buffer *page, const struct inventory_output *output,
                            const struct fit *fits, size_t gpu_count)
{
	const struct record *record = output->job->record;
	bool built = record->status == STATUS_BUILT;

	buffer_printf(page, "<tr><td class=\"name\" title=\"%s\">%s</td>",
	              built && record->archs ? page_escaped(record->archs) : "",
	              page_escaped(built ? output->job->file : job_title(output->job)));
	page_add_number(page, built, record->size, format_size(record->size));
	page_add_number(page, built, output_duration(output), format_time(output_duration(output)));
	if (!fits)
		buffer_printf(page, "<td class=\"wrap %s\" colspan=\"%zu\">%s%s</td>",
		              built ? "no" : "fair", gpu_count,
		              built ? "no device code" : "skipped: ",
		              record->reason ? page_escaped(record->reason) : "");
	for (size_t i = 0; fits && i < gpu_count; i++)
		buffer_printf(page, "<td class=\"gpu %s\" data-v=\"%d\" title=\"%s\">%s</td>",
		              fit_name(fits[i].grade), (int)fits[i].grade,
		              fits[i].reason ? page_escaped(fits[i].reason) : "",
		              fit_name(fits[i].grade));
	buffer_add(page, "</tr>\n");
}

static void page_add_outputs(struct buffer *page, const struct survey *survey)
{
	buffer_add(page,
	           "<h2>Outputs and GPUs</h2>\n<p><span class=\"native\">native</span>: has "
	           "machine code. <span class=\"jit\">jit</span>: the driver compiles its PTX. "
	           "<span class=\"link\">link</span>: needs a device link. <span "
	           "class=\"partial\">partial</span>: some kernels are missing.</p>\n");
	page_open_table(page, "outputs", "Output >Size >Time");
	for (size_t i = 0; i < survey->gpus.count; i++) {
		const struct chip *chip = chip_find(survey->gpus.items[i].number);

		buffer_printf(page, "<th class=\"gpu\"><b>sm_%d</b><small>%s</small></th>",
		              survey->gpus.items[i].number, chip ? chip->products : "");
	}
	buffer_add(page, "</tr></thead><tbody>\n");
	for (size_t i = 0; i < survey->inventory.output_count; i++)
		page_add_output(page, &survey->inventory.outputs[i], survey->fits[i],
		                survey->gpus.count);
	buffer_add(page, "</tbody></table></div>\n");
}

struct page_timeline {
	struct page_slot {
		uint64_t start;
		size_t lane;
	} * slots; /* one for each timed job */
	size_t lane_count;
	uint64_t length;
};

/* The records may be from several runs, so the time when nothing ran is cut out. */
static struct page_timeline page_lay_out(const struct timed_job *jobs, size_t count)
{
	struct page_timeline timeline = {allocate((count + 1) * sizeof(struct page_slot)), 0, 0};
	uint64_t *ends = allocate((count + 1) * sizeof(*ends)), idle = 0;

	for (size_t i = 0; i < count; i++) {
		struct page_slot *slot = &timeline.slots[i];

		if (jobs[i].started - idle > timeline.length)
			idle = jobs[i].started - timeline.length;
		slot->start = jobs[i].started - idle;
		while (ends[slot->lane] > slot->start)
			slot->lane++;
		ends[slot->lane] = slot->start + jobs[i].duration;
		timeline.lane_count += slot->lane == timeline.lane_count;
		if (ends[slot->lane] > timeline.length)
			timeline.length = ends[slot->lane];
	}
	free(ends);
	return timeline;
}

/* Steps may run at the same time, so a bar is divided by their shares and not by the clock. */
static void page_add_job(struct buffer *page, const struct timed_job *timed, struct page_slot slot,
                         double scale)
{
	const struct job *job = timed->job;
	const char *title = page_escaped(job->binary ? job_title(job) : job->file);

	buffer_printf(page,
	              "<div class=\"job%s\" style=\"left:%.3f%%;width:%.3f%%;top:%zupx\" "
	              "title=\"%s%s: %s, %s of memory%s",
	              job->record->status != STATUS_BUILT ? " skipped" : "",
	              (double)slot.start * scale, (double)timed->duration * scale,
	              PAGE_AXIS_HEIGHT + slot.lane * PAGE_LANE_HEIGHT,
	              !job->rule->compiles && !job->rule->binary && !job->rule->archive
	                      ? "the device link of "
	                      : "",
	              title, format_time(timed->duration), format_size(job->record->peak),
	              timed->reused ? ", some steps reused" : "");
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		if (timed->phases[phase])
			buffer_printf(page, "&#10;%s: %s", phase_names[phase],
			              format_time(timed->phases[phase]));
	buffer_add(page, "\">");
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		if (timed->phases[phase])
			buffer_printf(page, "<i class=\"phase%d\" style=\"flex:%" PRIu64 "\"></i>",
			              (int)phase, timed->phases[phase]);
	buffer_printf(page, "<span>%s</span></div>\n",
	              job->binary ? page_escaped(path_base(job_title(job))) : title);
}

static void page_add_timeline(struct buffer *page, const struct survey *survey,
                              const struct page_timeline *timeline)
{
	double scale = 100.0 / (double)timeline->length;
	uint64_t step = 1;

	for (int i = 0; timeline->length / step >= PAGE_MOST_TICKS; i++)
		step = i % 3 == 1 ? step * 5 / 2 : step * 2;
	buffer_add(page, "<h2>Timeline</h2>\n<p>The last compile or link of each file. Point at "
	                 "one for its times and memory.");
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		buffer_printf(page, "<i class=\"key phase%d\"></i>%s", (int)phase,
		              phase_names[phase]);
	buffer_add(page, "</p>\n");
	buffer_printf(page, "<div class=\"scroll\"><div class=\"lanes\" style=\"height:%zupx\">\n",
	              PAGE_AXIS_HEIGHT + timeline->lane_count * PAGE_LANE_HEIGHT);
	for (uint64_t at = 0; at + step / 2 < timeline->length; at += step)
		buffer_printf(page, "<div class=\"tick\" style=\"left:%.2f%%\">%s</div>\n",
		              (double)at * scale, at ? format_time(at) : "0");
	for (size_t i = 0; i < survey->timed_count; i++)
		page_add_job(page, &survey->timed[i], timeline->slots[i], scale);
	buffer_add(page, "</div></div>\n");
	for (size_t i = 0; i < survey->advice.count; i++)
		buffer_printf(page, "<p class=\"advice\">%s</p>\n",
		              page_escaped(survey->advice.items[i]));
}

static void page_add_fact(struct buffer *page, const char *value, const char *label)
{
	buffer_printf(page, "<div>%s<small>%s</small></div>", value, label);
}

static void page_add_facts(struct buffer *page, const struct survey *survey, uint64_t elapsed)
{
	const struct inventory *inventory = &survey->inventory;
	size_t built = 0;
	uint64_t size = 0, peak = 0;

	for (size_t i = 0; i < inventory->output_count; i++) {
		const struct record *record = inventory->outputs[i].job->record;

		built += record->status == STATUS_BUILT;
		size += record->status == STATUS_BUILT ? record->size : 0;
	}
	for (size_t i = 0; i < survey->timed_count; i++)
		if (survey->timed[i].job->record->peak > peak)
			peak = survey->timed[i].job->record->peak;
	buffer_add(page, "<div class=\"facts\">");
	page_add_fact(page, format("%zu", built), "outputs built");
	page_add_fact(page, format("%zu", inventory->output_count - built), "skipped");
	page_add_fact(page, format("%zu", survey->kernel_count), "kernels");
	page_add_fact(page, format_size(size), "in all");
	page_add_fact(page, format_time(survey->work), "of work");
	page_add_fact(page, format_time(elapsed), "elapsed");
	page_add_fact(page, format_size(peak), "for the largest compile");
	buffer_add(page, "</div>\n");
}

char *page_text(const struct survey *survey)
{
	const struct plan *plan = survey->plan;
	const char *project = page_escaped(path_base(working_folder()));
	struct page_timeline timeline = page_lay_out(survey->timed, survey->timed_count);
	struct buffer page = {0};

	buffer_printf(&page,
	              "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	              "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	              "<title>%s: kernels report</title>\n",
	              project);
	buffer_printf(&page, "<style>\n%s</style>\n", page_style);
	buffer_printf(
		&page,
		"</head><body>\n<h1>%s</h1>\n<p>A %s build with %s, by kernels.mk " KMK_VERSION
		"</p>\n",
		project, plan->config.debug ? "debug" : "release",
		plan->toolkit.problem ? "no toolkit"
				      : page_escaped(concat("CUDA ", plan->toolkit.version, NULL)));
	page_add_facts(&page, survey, timeline.length);
	page_add_times(&page, survey);
	page_add_changes(&page, &survey->changes);
	page_add_kernels(&page, survey);
	page_add_variants(&page, survey);
	if (timeline.length)
		page_add_timeline(&page, survey, &timeline);
	page_add_outputs(&page, survey);
	page_add_data(&page, survey);
	buffer_printf(&page, "<script>\n%s</script>\n", page_script);
	buffer_add(&page, "</body></html>\n");
	free(timeline.slots);
	return page.data;
}
