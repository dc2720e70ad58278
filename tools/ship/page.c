/* report.html: one file that loads nothing. The script only sorts and filters. */
#include <inttypes.h>
#include <string.h>

#include "base/dynamic.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "ship/report.h"

static const char page_style[] =
	":root{color-scheme:light dark;--bg:#fff;--fg:#1c2128;--dim:#626c78;--line:#e0e4e9;"
	"--soft:#f4f6f8;--good:#1a7f45;--fair:#9a6700;--bad:#cf2e2e;--job:#2f6fc4}\n"
	"@media(prefers-color-scheme:dark){:root{--bg:#12161c;--fg:#e3e8ee;--dim:#94a0ad;"
	"--line:#2b333d;--soft:#1b212a;--good:#4cc27d;--fair:#dba93a;--bad:#f47a72;--job:#6aa5f0}}"
	"\n"
	"body{font:14px/1.45 system-ui,sans-serif;background:var(--bg);color:var(--fg);"
	"max-width:1280px;margin:0 auto;padding:24px}\n"
	"h1{font-size:24px;margin:0}h2{font-size:17px;margin:32px 0 2px}\n"
	"p{margin:2px 0 "
	"10px;color:var(--dim)}small{display:block;color:var(--dim);font-weight:400}\n"
	".facts{display:flex;flex-wrap:wrap;gap:10px;margin:16px 0}\n"
	".facts div{flex:1 0 110px;background:var(--soft);border-radius:8px;padding:10px 14px;"
	"font-size:20px;font-weight:600}.facts small{font-size:12px}\n"
	".advice{color:var(--fg);border-left:3px solid var(--fair);padding:4px 12px;margin:6px 0;"
	"overflow-wrap:anywhere}\n"
	".scroll{overflow:auto;max-height:75vh;border:1px solid var(--line);border-radius:8px}\n"
	"table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
	"th,td{padding:5px 10px;text-align:left;white-space:nowrap}\n"
	"td{border-top:1px solid var(--line)}tbody tr:hover{background:var(--soft)}\n"
	"th{position:sticky;top:0;background:var(--soft);cursor:pointer;vertical-align:top}\n"
	"th small{font-size:11px}[aria-sort=ascending] b:after{content:' \\25b4'}"
	"[aria-sort=descending] b:after{content:' \\25be'}\n"
	".n{text-align:right}.name{font:13px ui-monospace,monospace}\n"
	".wrap{white-space:normal;overflow-wrap:anywhere;min-width:200px}\n"
	".bar{display:inline-block;width:90px;height:8px;margin-right:8px;border-radius:4px;"
	"background:var(--line);overflow:hidden}.bar i{display:block;height:8px;"
	"background:currentColor}\n"
	".good,.native{color:var(--good)}.fair,.jit,.link,.partial{color:var(--fair)}"
	".bad{color:var(--bad)}.no{color:var(--dim)}\n"
	".gpu{text-align:center}td.native{background:#2ea05c26}"
	"td.jit,td.link,td.partial{background:#d9a01e26}\n"
	"input{font:inherit;padding:6px 10px;margin-bottom:8px;width:300px;max-width:90%;"
	"border:1px solid var(--line);border-radius:6px}\n"
	".lanes{position:relative;margin:12px}.lanes div{position:absolute;box-sizing:border-box;"
	"font-size:12px;white-space:nowrap}\n"
	".job{height:24px;line-height:24px;min-width:2px;text-indent:6px;overflow:hidden;"
	"text-overflow:ellipsis;border-radius:4px;background:var(--job);color:var(--bg);"
	"border-right:1px solid var(--bg)}.job.links{background:var(--dim)}"
	".job.skipped{background:var(--fair)}\n"
	".tick{top:0;bottom:0;padding-left:4px;border-left:1px solid "
	"var(--line);color:var(--dim)}\n";

static const char page_script[] =
	"const key = cell => cell.dataset.v === undefined ? cell.textContent : +cell.dataset.v;\n"
	"const text = new Intl.Collator('en', {numeric: true}).compare;\n"
	"for (const th of document.querySelectorAll('th')) {\n"
	"  th.onkeydown = event => { if (event.key === 'Enter') th.click(); };\n"
	"  th.onclick = () => {\n"
	"    const body = th.closest('table').tBodies[0], was = th.getAttribute('aria-sort');\n"
	"    const down = was ? was === 'ascending' : th.className === 'n';\n"
	"    const rows = [...body.rows].map(row => {\n"
	"      const cell = row.cells[th.cellIndex];\n"
	"      return [cell ? key(cell) : '', row];\n"
	"    });\n"
	"    rows.sort(([a], [b]) => (down ? -1 : 1) *\n"
	"      (typeof a === 'number' && typeof b === 'number' ? a - b : text(a, b)));\n"
	"    body.textContent = '';\n"
	"    for (const [, row] of rows) body.append(row);\n"
	"    for (const other of th.parentNode.cells) other.removeAttribute('aria-sort');\n"
	"    th.setAttribute('aria-sort', down ? 'descending' : 'ascending');\n"
	"  };\n"
	"}\n"
	"document.getElementById('filter').oninput = event => {\n"
	"  const words = event.target.value.toLowerCase().split(' ');\n"
	"  for (const row of document.getElementById('kernels').tBodies[0].rows) {\n"
	"    const line = [...row.cells].map(cell => cell.textContent).join(' ').toLowerCase();\n"
	"    row.hidden = !words.every(word => line.includes(word));\n"
	"  }\n"
	"};\n";

enum { PAGE_LANE_HEIGHT = 28, PAGE_AXIS_HEIGHT = 22, PAGE_MOST_TICKS = 10 };

/* Safe as content and inside an attribute's double quotes. */
static const char *page_text(const char *text)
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

		buffer_printf(page, "<th tabindex=\"0\"%s><b>%s</b></th>",
		              number ? " class=\"n\"" : "",
		              replaced(names.items[i] + number, "_", " "));
	}
}

static void page_add_number(struct buffer *page, long value, const char *text, bool alarming)
{
	buffer_printf(page, "<td class=\"n%s\" data-v=\"%ld\">%s</td>", alarming ? " bad" : "",
	              value, text ? text : report_amount(value));
}

static void page_add_kernel(struct buffer *page, const struct report_row *row)
{
	const struct kernel *kernel = row->kernel;
	struct occupancy occupancy = kernel_occupancy(row->image, kernel, 0, 0);

	buffer_printf(page,
	              "<tr><td class=\"name wrap\" title=\"%s\">%s</td><td class=\"name\">%s</td>"
	              "<td>%s</td>",
	              page_text(kernel->name), page_text(demangled(kernel->name)),
	              page_text(row->job->file), page_text(image_arch_name(row->image)));
	page_add_number(page, kernel->registers, NULL, false);
	page_add_number(page, kernel->stack, NULL, false);
	page_add_number(page, kernel->spills, NULL, kernel->spills > 0);
	page_add_number(page, kernel->shared, NULL, false);
	page_add_number(page, occupancy.threads ? occupancy.threads : UNKNOWN, NULL, false);
	if (!occupancy.threads) {
		buffer_add(page, "<td data-v=\"-1\">-</td><td></td></tr>\n");
		return;
	}

	int percent = occupancy_percent(occupancy);
	buffer_printf(page,
	              "<td data-v=\"%d\" title=\"%d of %d warps\"><span class=\"bar %s\">"
	              "<i style=\"width:%d%%\"></i></span>%d%%</td><td>%s</td></tr>\n",
	              percent, occupancy.warps, occupancy.max_warps,
	              percent >= 50   ? "good"
	              : percent >= 25 ? "fair"
	                              : "bad",
	              percent, percent, occupancy.limiter);
}

static void page_add_kernels(struct buffer *page, const struct report *report)
{
	buffer_add(page,
	           "<h2>Kernels</h2>\n<p>Stack and static shared memory are in bytes, spills in "
	           "instructions. Occupancy is the most that the block size allows, with no "
	           "dynamic shared memory. Click a heading to sort.</p>\n"
	           "<input id=\"filter\" type=\"search\" aria-label=\"Filter\" "
	           "placeholder=\"Filter by kernel, output or arch\">\n");
	page_open_table(page, "kernels",
	                "Kernel Output Arch >Registers >Stack >Spills >Shared >Block Occupancy "
	                "Limited_by");
	buffer_add(page, "</tr></thead><tbody>\n");
	for (size_t i = 0; i < report->row_count; i++)
		page_add_kernel(page, &report->rows[i]);
	buffer_add(page, "</tbody></table></div>\n");
}

static void page_add_output(struct buffer *page, const struct report *report,
                            const struct report_output *output)
{
	const struct record *record = output->job->record;
	bool built = record->status == STATUS_BUILT;

	buffer_printf(page, "<tr><td class=\"name\" title=\"%s\">%s</td>",
	              built && record->archs ? page_text(record->archs) : "",
	              page_text(built ? output->job->file : job_title(output->job)));
	page_add_number(page, built ? (long)record->size : UNKNOWN,
	                built ? format_size(record->size) : NULL, false);
	page_add_number(page, built ? (long)output->duration : UNKNOWN,
	                built ? report_time(output->duration) : NULL, false);
	if (!output->fits)
		buffer_printf(page, "<td class=\"wrap %s\" colspan=\"%zu\">%s%s</td>",
		              built ? "no" : "fair", report->gpus.count,
		              built ? "no device code" : "skipped: ",
		              record->reason ? page_text(record->reason) : "");
	for (size_t i = 0; output->fits && i < report->gpus.count; i++) {
		const struct fit *fit = &output->fits[i];

		buffer_printf(page, "<td class=\"gpu %s\" data-v=\"%d\" title=\"%s\">%s</td>",
		              fit_name(fit->grade), (int)fit->grade,
		              fit->reason ? page_text(fit->reason) : "", fit_name(fit->grade));
	}
	buffer_add(page, "</tr>\n");
}

static void page_add_outputs(struct buffer *page, const struct report *report)
{
	buffer_add(page,
	           "<h2>Outputs and GPUs</h2>\n<p><span class=\"native\">native</span>: has "
	           "machine code. <span class=\"jit\">jit</span>: the driver compiles its PTX. "
	           "<span class=\"link\">link</span>: needs a device link. <span "
	           "class=\"partial\">partial</span>: some kernels are missing.</p>\n");
	page_open_table(page, "outputs", "Output >Size >Time");
	for (size_t i = 0; i < report->gpus.count; i++) {
		const struct chip *chip = chip_find(report->gpus.items[i].number);

		buffer_printf(page,
		              "<th tabindex=\"0\" class=\"gpu\"><b>sm_%d</b><small>%s</small></th>",
		              report->gpus.items[i].number, chip ? chip->products : "");
	}
	buffer_add(page, "</tr></thead><tbody>\n");
	for (size_t i = 0; i < report->output_count; i++)
		page_add_output(page, report, &report->outputs[i]);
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
static struct page_timeline page_lay_out(const struct jobs *jobs)
{
	struct page_timeline timeline = {allocate((jobs->count + 1) * sizeof(struct page_slot)), 0,
	                                 0};
	uint64_t *ends = allocate((jobs->count + 1) * sizeof(*ends)), idle = 0;

	for (size_t i = 0; i < jobs->count; i++) {
		const struct record *record = jobs->items[i]->record;
		struct page_slot *slot = &timeline.slots[i];

		if (record->started - idle > timeline.length)
			idle = record->started - timeline.length;
		slot->start = record->started - idle;
		while (ends[slot->lane] > slot->start)
			slot->lane++;
		ends[slot->lane] = slot->start + record->duration;
		timeline.lane_count += slot->lane == timeline.lane_count;
		if (ends[slot->lane] > timeline.length)
			timeline.length = ends[slot->lane];
	}
	return timeline;
}

static void page_add_timeline(struct buffer *page, const struct report *report,
                              const struct page_timeline *timeline)
{
	double scale = 100.0 / (double)timeline->length;
	uint64_t step = 1;

	for (int i = 0; timeline->length / step >= PAGE_MOST_TICKS; i++)
		step = i % 3 == 1 ? step * 5 / 2 : step * 2;
	buffer_add(page, "<h2>Timeline</h2>\n<p>The last compile or link of each file, without the "
	                 "time when nothing ran. Point at one for its time and memory.</p>\n");
	for (size_t i = 0; i < report->advice.count; i++)
		buffer_printf(page, "<p class=\"advice\">%s</p>\n",
		              page_text(report->advice.items[i]));
	buffer_printf(page, "<div class=\"scroll\"><div class=\"lanes\" style=\"height:%zupx\">\n",
	              PAGE_AXIS_HEIGHT + timeline->lane_count * PAGE_LANE_HEIGHT);
	for (uint64_t at = 0; at + step / 2 < timeline->length; at += step)
		buffer_printf(page, "<div class=\"tick\" style=\"left:%.2f%%\">%s</div>\n",
		              (double)at * scale, at ? report_time(at) : "0");
	for (size_t i = 0; i < report->timed.count; i++) {
		const struct job *job = report->timed.items[i];
		const struct record *record = job->record;
		const char *title = page_text(job->binary ? job_title(job) : job->file);

		buffer_printf(page,
		              "<div class=\"job%s\" style=\"left:%.3f%%;width:%.3f%%;top:%zupx\" "
		              "title=\"%s%s: %s, %s of memory\">%s</div>\n",
		              record->status != STATUS_BUILT ? " skipped"
		              : job->rule->compiles          ? ""
		                                             : " links",
		              (double)timeline->slots[i].start * scale,
		              (double)record->duration * scale,
		              PAGE_AXIS_HEIGHT + timeline->slots[i].lane * PAGE_LANE_HEIGHT,
		              !job->rule->compiles && !job->rule->binary && !job->rule->archive
		                      ? "the device link of "
		                      : "",
		              title, report_time(record->duration), format_size(record->peak),
		              job->binary ? page_text(path_base(job_title(job))) : title);
	}
	buffer_add(page, "</div></div>\n");
}

static void page_add_facts(struct buffer *page, const struct report *report, uint64_t elapsed)
{
	size_t built = 0;
	uint64_t size = 0, peak = 0;

	for (size_t i = 0; i < report->output_count; i++) {
		const struct record *record = report->outputs[i].job->record;

		built += record->status == STATUS_BUILT;
		size += record->status == STATUS_BUILT ? record->size : 0;
	}
	for (size_t i = 0; i < report->timed.count; i++)
		if (report->timed.items[i]->record->peak > peak)
			peak = report->timed.items[i]->record->peak;
	buffer_printf(page,
	              "<div class=\"facts\"><div>%zu<small>outputs built</small></div>"
	              "<div>%zu<small>skipped</small></div>"
	              "<div>%zu<small>kernels</small></div>"
	              "<div>%s<small>in all</small></div><div>%s<small>of work</small></div>"
	              "<div>%s<small>elapsed</small></div>"
	              "<div>%s<small>for the largest compile</small></div></div>\n",
	              built, report->output_count - built, report->kernel_count, format_size(size),
	              report_time(report->work), report_time(elapsed), format_size(peak));
}

char *report_page(const struct report *report)
{
	const struct plan *plan = report->plan;
	const char *project = page_text(path_base(working_folder()));
	struct page_timeline timeline = page_lay_out(&report->timed);
	struct buffer page = {0};

	buffer_printf(&page,
	              "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	              "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	              "<title>%s: kernels report</title>\n<style>\n%s</style></head><body>\n"
	              "<h1>%s</h1>\n<p>A %s build with %s, by kernels.mk " KMK_VERSION "</p>\n",
	              project, page_style, project, plan->config.debug ? "debug" : "release",
	              plan->toolkit.problem
	                      ? "no toolkit"
	                      : page_text(concat("CUDA ", plan->toolkit.version, NULL)));
	page_add_facts(&page, report, timeline.length);
	page_add_kernels(&page, report);
	page_add_outputs(&page, report);
	if (timeline.length)
		page_add_timeline(&page, report, &timeline);
	buffer_printf(&page, "<script>\n%s</script></body></html>\n", page_script);
	return page.data;
}
