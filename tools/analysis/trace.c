#include "analysis/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/kernel_name.h"
#include "base/dynamic.h"
#include "base/memory.h"

/* The first is the recorder's. */
enum { TRACE_SLOTS = 4096, TRACE_DEVICES = 256, TRACE_LONGEST_LINE = 1 << 20 };
/* Times are counted by their leading bits, which bounds the memory and errs by under 0.01%. */
enum { TRACE_KEPT_BITS = 14 };

/* A kernel_time in the making. */
struct trace_tally {
	struct kernel_time kernel;
	char *key;
	uint32_t device; /* its GPU's number in its own process */
	struct trace_bin {
		uint64_t time, launches;
	} * bins; /* by rising time */
	size_t bin_count;
};

struct trace_reader {
	struct trace *trace;
	struct buffer unread;
	/* Each process numbers the GPUs in its own way, and may name them last. */
	struct trace_tallies tallies;
	struct traced_gpu gpus[TRACE_DEVICES];
	struct trace_tally *slots[TRACE_SLOTS];
	long open_buffers;
};

static char *trace_key(const struct kernel_time *kernel, const char *gpu, const char *symbol)
{
	const uint32_t *grid = kernel->grid, *block = kernel->block, *cluster = kernel->cluster;

	return format("%s %s %u %u %u %u %u %u %u %u %u %u %u", symbol, gpu, grid[0], grid[1],
	              grid[2], block[0], block[1], block[2], cluster[0], cluster[1], cluster[2],
	              kernel->shared, kernel->registers);
}

char *kernel_time_key(const struct kernel_time *kernel)
{
	char *symbol = kernel_unhashed_symbol(kernel->symbol);
	char *key = trace_key(kernel, kernel->gpu.uuid, symbol);

	free(symbol);
	return key;
}

/* `gpu` is any text that tells the GPUs apart. */
static struct trace_tally *trace_tally_for(struct trace_tallies *tallies,
                                           const struct kernel_time *kernel, const char *gpu)
{
	struct kernel_time shape = {.symbol = kernel->symbol, .gpu = kernel->gpu};
	char *key = trace_key(kernel, gpu, kernel->symbol);
	struct trace_tally *tally = map_get(&tallies->by_key, key);

	if (!tally && tallies->count >= TRACE_MOST_SHAPES) {
		free(key);
		key = trace_key(&shape, gpu, kernel->symbol);
		tally = map_get(&tallies->by_key, key);
	} else {
		shape = *kernel;
	}
	if (tally) {
		free(key);
		return tally;
	}
	tally = allocate(sizeof(*tally));
	*tally = (struct trace_tally){.kernel = shape, .key = key};
	tally->kernel.symbol = copy_text(kernel->symbol);
	tally->kernel.launches = tally->kernel.total = 0;
	map_put(&tallies->by_key, key, tally);
	tallies->items = grow(tallies->items, tallies->count, sizeof(tally));
	return tallies->items[tallies->count++] = tally;
}

static void trace_tallies_free(struct trace_tallies *tallies)
{
	for (size_t i = 0; i < tallies->count; i++) {
		free(tallies->items[i]->key);
		free(tallies->items[i]->bins);
		free(tallies->items[i]);
	}
	free(tallies->items);
	map_free(&tallies->by_key);
	*tallies = (struct trace_tallies){0};
}

static void trace_count(struct trace_tally *tally, struct trace_bin more)
{
	size_t low = 0, high = tally->bin_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (tally->bins[middle].time < more.time)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == tally->bin_count || tally->bins[low].time != more.time) {
		tally->bins = grow(tally->bins, tally->bin_count, sizeof(more));
		memmove(tally->bins + low + 1, tally->bins + low,
		        (tally->bin_count++ - low) * sizeof(more));
		tally->bins[low] = (struct trace_bin){more.time, 0};
	}
	tally->bins[low].launches += more.launches;
	tally->kernel.launches += (double)more.launches;
}

static void trace_read_launch(struct trace_reader *reader, const char *line)
{
	char *rest;
	uint64_t slot = strtoull(line, &rest, 10), time = strtoull(rest, NULL, 10), unit = 1;

	if (slot >= TRACE_SLOTS || !reader->slots[slot] || time >> 62)
		return;
	while (time / unit >> TRACE_KEPT_BITS)
		unit *= 2;
	trace_count(reader->slots[slot], (struct trace_bin){(time + unit / 2) / unit * unit, 1});
	reader->slots[slot]->kernel.total += (double)time;
}

static uint32_t trace_next_number(char **rest)
{
	uint32_t number = (uint32_t)strtoul(*rest, rest, 10);

	*rest += **rest == ' ';
	return number;
}

static void trace_read_kernel(struct trace_reader *reader, char *rest)
{
	struct kernel_time kernel = {0};
	uint32_t slot = trace_next_number(&rest), device = trace_next_number(&rest);
	uint32_t *sizes[] = {kernel.grid, kernel.block, kernel.cluster};
	char gpu[16];

	kernel.registers = trace_next_number(&rest);
	kernel.shared = trace_next_number(&rest);
	for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++)
		sizes[i / 3][i % 3] = trace_next_number(&rest);
	kernel.symbol = rest;
	if (slot >= TRACE_SLOTS || device >= TRACE_DEVICES)
		return;
	snprintf(gpu, sizeof(gpu), "%u", device);
	reader->slots[slot] = trace_tally_for(&reader->tallies, &kernel, gpu);
	reader->slots[slot]->device = device;
}

static void trace_read_gpu(struct trace_reader *reader, char *rest)
{
	uint32_t device = trace_next_number(&rest), arch = trace_next_number(&rest);
	size_t size = strcspn(rest, " ");

	if (device < TRACE_DEVICES && rest[size] && !reader->gpus[device].uuid)
		reader->gpus[device] = (struct traced_gpu){
			copy_span(rest, size), copy_text(rest + size + 1), (int)(arch % 1000)};
}

static void trace_read_line(struct trace_reader *reader, char *line)
{
	struct trace *trace = reader->trace;
	char *rest = line + strcspn(line, " ");

	if (*line >= '0' && *line <= '9') {
		trace_read_launch(reader, line);
		return;
	}
	if (*rest)
		*rest++ = '\0';
	if (equal(line, "kernel"))
		trace_read_kernel(reader, rest);
	else if (equal(line, "gpu"))
		trace_read_gpu(reader, rest);
	else if (equal(line, "buffers"))
		reader->open_buffers += *rest == '-' ? -1 : 1;
	else if (equal(line, "dropped"))
		trace->dropped += strtoull(rest, NULL, 10);
	else if (equal(line, "unfinished"))
		trace->unfinished += strtoull(rest, NULL, 10);
	else if (equal(line, "displaced"))
		trace->displaced = true;
	else if (equal(line, "error") && !trace->error)
		trace->error = copy_text(rest);
}

struct trace_reader *trace_reader_new(struct trace *trace)
{
	struct trace_reader *reader = allocate(sizeof(*reader));

	reader->trace = trace;
	trace->processes++;
	return reader;
}

void trace_reader_feed(struct trace_reader *reader, const char *bytes, size_t size)
{
	struct buffer *unread = &reader->unread;

	buffer_add_bytes(unread, bytes, size);

	char *line = unread->data, *end = line + unread->size;
	for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
		*stop = '\0';
		trace_read_line(reader, line);
	}
	/* A longer symbol loses its end. */
	unread->size = end - line < TRACE_LONGEST_LINE ? (size_t)(end - line) : TRACE_LONGEST_LINE;
	memmove(unread->data, line, unread->size);
}

void trace_reader_close(struct trace_reader *reader)
{
	struct trace *trace = reader->trace;

	for (size_t i = 0; i < reader->tallies.count; i++) {
		struct trace_tally *own = reader->tallies.items[i];

		own->kernel.gpu = reader->gpus[own->device].uuid
		                          ? reader->gpus[own->device]
		                          : (struct traced_gpu){"", "an unknown GPU", 0};
		struct trace_tally *all = own->bin_count
		                                  ? trace_tally_for(&trace->tallies, &own->kernel,
		                                                    own->kernel.gpu.uuid)
		                                  : NULL;
		for (size_t k = 0; k < own->bin_count; k++)
			trace_count(all, own->bins[k]);
		if (all)
			all->kernel.total += own->kernel.total;
		free((char *)own->kernel.symbol);
	}
	/* A process that another profiler took over never gets its buffer back. */
	trace->cut_short += reader->open_buffers > 0 && !trace->displaced;
	trace_tallies_free(&reader->tallies);
	buffer_free(&reader->unread);
	free(reader);
}

/* The time of the launch at that place in rising order. */
static double trace_time_at(const struct trace_tally *tally, uint64_t place)
{
	const struct trace_bin *bin = tally->bins;

	for (; bin + 1 < tally->bins + tally->bin_count && place >= bin->launches; bin++)
		place -= bin->launches;
	return (double)bin->time;
}

/* Between two launches it interpolates, as numpy and R do. */
static double trace_quantile(const struct trace_tally *tally, double share)
{
	double place = share * (tally->kernel.launches - 1);
	uint64_t below = (uint64_t)place;
	double first = trace_time_at(tally, below), second = trace_time_at(tally, below + 1);

	return first + (second - first) * (place - (double)below);
}

static int trace_order(const void *left, const void *right)
{
	const struct trace_tally *a = *(struct trace_tally *const *)left;
	const struct trace_tally *b = *(struct trace_tally *const *)right;

	if (a->kernel.total != b->kernel.total)
		return a->kernel.total < b->kernel.total ? 1 : -1;
	return strcmp(a->key, b->key);
}

void trace_finish(struct trace *trace)
{
	struct trace_tallies *tallies = &trace->tallies;

	if (!tallies->count)
		return;
	qsort(tallies->items, tallies->count, sizeof(*tallies->items), trace_order);
	trace->kernels = allocate(tallies->count * sizeof(*trace->kernels));
	for (; trace->count < tallies->count; trace->count++) {
		const struct trace_tally *tally = tallies->items[trace->count];
		struct kernel_time *kernel = &trace->kernels[trace->count];

		*kernel = tally->kernel;
		kernel->fastest = trace_quantile(tally, 0);
		kernel->lower_quartile = trace_quantile(tally, 0.25);
		kernel->median = trace_quantile(tally, 0.5);
		kernel->upper_quartile = trace_quantile(tally, 0.75);
		kernel->slowest = trace_quantile(tally, 1);
	}
	trace_tallies_free(tallies);
}

static const char *trace_launches(uint64_t count)
{
	return format("%" PRIu64 " launch%s", count, count == 1 ? "" : "es");
}

const char *trace_gap(const struct trace *trace)
{
	struct list gaps = {0};

	if (trace->error)
		list_add(&gaps,
		         format("CUPTI would not start (%s); use one that is as new as the GPU, "
		                "and of a CUDA release that the driver supports",
		                trace->error));
	if (trace->displaced)
		list_add(&gaps, "a profiler inside the program took CUPTI over; turn it off");
	if (trace->dropped)
		list_add(&gaps,
		         format("CUPTI had no room for %s; free some memory, or wait for the "
		                "GPU more often",
		                trace_launches(trace->dropped)));
	if (trace->unfinished)
		list_add(&gaps,
		         format("%s had not finished at the exit; call cudaDeviceSynchronize "
		                "before it, and check the result",
		                trace_launches(trace->unfinished)));
	if (trace->cut_short)
		list_add(&gaps, format("the last launches of %zu process%s were lost; call "
		                       "cudaDeviceSynchronize before _exit or a signal ends one",
		                       trace->cut_short, trace->cut_short == 1 ? "" : "es"));
	return gaps.count ? list_join(&gaps, ". Also, ") : NULL;
}

const char *trace_why_empty(const struct trace *trace, const struct selection *wanted)
{
	struct list names = {0};

	for (size_t i = 0; i < trace->count; i++) {
		if (selection_has_kernel(wanted, trace->kernels[i].symbol))
			return NULL;
		if (names.count <= 8)
			list_add_new(&names, names.count < 8 ? kernel_template_name(
								       trace->kernels[i].symbol)
			                                     : "...");
	}
	if (trace_gap(trace))
		return concat("gave no times: ", trace_gap(trace), NULL);
	if (names.count)
		return format("launched no kernel that matches %s; it launched %s",
		              list_join(&wanted->globs, " or "), list_join(&names, " "));
	if (trace->processes)
		return "started CUDA, but launched no kernel";
	return "never started CUDA, or did so out of reach: in a container, under another "
	       "profiler, "
	       "or with a cleared environment";
}

char *format_nanoseconds(double time)
{
	static const char *const units[] = {"ns", "\xc2\xb5s", "ms", "s"};
	size_t unit = 0;

	for (; time >= (unit ? 999.95 : 999.5) && unit + 1 < COUNT_OF(units); unit++)
		time /= 1000;
	return format("%.*f %s",
	              !unit           ? 0
	              : time < 9.9995 ? 3
	              : time < 99.995 ? 2
	                              : 1,
	              time, units[unit]);
}

/* CUPTI does not tell of barriers or tensor memory, which seldom set the limit. */
static struct occupancy trace_occupancy(const struct kernel_time *kernel)
{
	const struct chip *chip = chip_find(kernel->gpu.arch);
	double threads = (double)kernel->block[0] * kernel->block[1] * kernel->block[2];

	if (!chip || threads < 1 || threads > 1024)
		return (struct occupancy){0};
	return chip_occupancy(chip, (struct demand){.registers = kernel->registers,
	                                            .shared = kernel->shared,
	                                            .threads = (int)threads});
}

void kernel_time_add_cells(struct table *table, const struct kernel_time *kernel)
{
	table_printf(table, "%.0f", kernel->launches);
	table_add(table, format_nanoseconds(kernel->median));
	if (kernel->launches > 1 && kernel->median > 0)
		table_printf(table, "\xc2\xb1%.1f%%",
		             50 * (kernel->upper_quartile - kernel->lower_quartile) /
		                     kernel->median);
	else
		table_add(table, "-");
}

static const char *trace_size_name(const uint32_t *size)
{
	return size[2] > 1   ? format("%ux%ux%u", size[0], size[1], size[2])
	       : size[1] > 1 ? format("%ux%u", size[0], size[1])
	       : size[0]     ? format("%u", size[0])
	                     : "";
}

void kernel_shape_add_cells(struct table *table, const struct kernel_time *kernel)
{
	struct occupancy occupancy = trace_occupancy(kernel);
	bool known = kernel->grid[0];

	table_add(table, known ? trace_size_name(kernel->grid) : "others");
	table_add(table, trace_size_name(kernel->block));
	table_add(table, trace_size_name(kernel->cluster));
	table_add(table, known ? format("%u", kernel->registers) : "-");
	table_add(table, known ? format("%u", kernel->shared) : "-");
	table_add(table, occupancy.threads ? format("%d%%", occupancy_percent(occupancy)) : "-");
	table_add(table, kernel_name_clip(kernel_short_name(kernel->symbol)));
}

static void trace_write_size(struct json *json, const char *key, const uint32_t *size)
{
	if (!size[0]) {
		json_text(json, key, NULL);
		return;
	}
	json_array(json, key);
	for (size_t i = 0; i < 3; i++)
		json_integer(json, NULL, size[i]);
	json_end(json);
}

void kernel_time_write(struct json *json, const struct kernel_time *kernel)
{
	struct occupancy occupancy = trace_occupancy(kernel);

	json_text(json, "name", kernel->symbol);
	json_text(json, "demangled", demangled(kernel->symbol));
	json_object(json, "gpu");
	json_text(json, "name", kernel->gpu.name);
	json_text(json, "uuid", kernel->gpu.uuid);
	json_integer(json, "sm", kernel->gpu.arch);
	json_end(json);
	trace_write_size(json, "grid", kernel->grid);
	trace_write_size(json, "block", kernel->block);
	trace_write_size(json, "cluster", kernel->cluster);
	json_count(json, "registers", kernel->grid[0] ? kernel->registers : UNKNOWN);
	json_count(json, "shared", kernel->grid[0] ? kernel->shared : UNKNOWN);
	json_count(json, "occupancy", occupancy.threads ? occupancy_percent(occupancy) : UNKNOWN);
	json_text(json, "limited_by", occupancy.limiter);
	json_decimal(json, "launches", kernel->launches, 0);
	json_decimal(json, "total_ns", kernel->total, 0);
	json_decimal(json, "fastest_ns", kernel->fastest, 0);
	json_decimal(json, "lower_quartile_ns", kernel->lower_quartile, 0);
	json_decimal(json, "median_ns", kernel->median, 0);
	json_decimal(json, "upper_quartile_ns", kernel->upper_quartile, 0);
	json_decimal(json, "slowest_ns", kernel->slowest, 0);
}

static double trace_bounded(double number, double most)
{
	return number >= 0 && number <= most ? number : 0;
}

double stored_amount(const struct json_value *object, const char *key, double most)
{
	return trace_bounded(json_member(object, key)->number, most);
}

static const char *trace_stored_text(const struct json_value *object, const char *key)
{
	return json_member(object, key)->text ? json_member(object, key)->text : "";
}

static void trace_read_size(const struct json_value *array, uint32_t *size)
{
	for (size_t i = 0; i < 3 && i < array->count; i++)
		size[i] = (uint32_t)trace_bounded(array->items[i].number, UINT32_MAX);
}

struct kernel_time kernel_time_read(const struct json_value *object)
{
	const struct json_value *gpu = json_member(object, "gpu");
	struct kernel_time kernel = {
		.symbol = trace_stored_text(object, "name"),
		.gpu = {trace_stored_text(gpu, "uuid"), trace_stored_text(gpu, "name"),
	                (int)stored_amount(gpu, "sm", 1000)},
		.registers = (uint32_t)stored_amount(object, "registers", UINT16_MAX),
		.shared = (uint32_t)stored_amount(object, "shared", INT32_MAX),
		.launches = stored_amount(object, "launches", 1e18),
		.total = stored_amount(object, "total_ns", 1e18),
		.fastest = stored_amount(object, "fastest_ns", 1e18),
		.lower_quartile = stored_amount(object, "lower_quartile_ns", 1e18),
		.median = stored_amount(object, "median_ns", 1e18),
		.upper_quartile = stored_amount(object, "upper_quartile_ns", 1e18),
		.slowest = stored_amount(object, "slowest_ns", 1e18),
	};

	trace_read_size(json_member(object, "grid"), kernel.grid);
	trace_read_size(json_member(object, "block"), kernel.block);
	trace_read_size(json_member(object, "cluster"), kernel.cluster);
	return kernel;
}
