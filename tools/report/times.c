#include "report/times.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/kernel_name.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "state/manifest.h"
#include "state/stale.h"

enum { TIMES_SCHEMA = 1, TIMES_MOST_PREVIOUS = 2048, TIMES_MOST_ROWS = 40 };

/* However well rounds agree, no bound is nearer than this share, or than half a timer's tick. */
#define TIMING_LEAST_NOISE 0.005
#define TIMING_TICK_NS 40.0

void timings_add(struct timings *timings, struct timing timing)
{
	timings->items = grow(timings->items, timings->count, sizeof(timing));
	timings->items[timings->count++] = timing;
}

static int times_rising(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double times_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), times_rising);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/*
 * How many rounds may be dropped from each end, so that the rest still hold the true median 19
 * times in 20. Each round falls below it as a coin falls, whatever the noise is like.
 */
static size_t times_outliers(size_t rounds)
{
	double exactly = 1 / (double)(1U << rounds), at_most = exactly;

	for (size_t dropped = 0;; dropped++) {
		exactly *= (double)(rounds - dropped) / (double)(dropped + 1);
		at_most += exactly;
		if (at_most > 0.025)
			return dropped;
	}
}

static double times_larger(double a, double b)
{
	return a > b ? a : b;
}

/* From one time for each round, each the sum of that many launches. */
static struct estimate times_estimate(double *times, size_t count, double launches)
{
	if (!count)
		return (struct estimate){0};

	/* Under 5 rounds, even their whole range misses the median too often. */
	double median = times_median(times, count), width = count < 5 ? 2 : 1;
	double least = times_larger(TIMING_LEAST_NOISE * median, launches * TIMING_TICK_NS / 2);
	size_t dropped = times_outliers(count);
	double below = times_larger(least, width * (median - times[dropped]));
	double above = times_larger(least, width * (times[count - 1 - dropped] - median));
	return (struct estimate){median, times_larger(0, median - below), median + above, least};
}

static double times_middle(const struct timed_kernel *kernel, size_t offset)
{
	double values[TIMING_MOST_ROUNDS] = {0};

	for (size_t i = 0; i < kernel->sample_count; i++)
		memcpy(&values[i], (const char *)&kernel->samples[i] + offset, sizeof(*values));
	return times_median(values, kernel->sample_count);
}

static void times_add_sample(struct timed_kernel *kernel, struct kernel_time sample)
{
	kernel->samples = grow(kernel->samples, kernel->sample_count, sizeof(sample));
	kernel->middle = kernel->samples[kernel->sample_count++] = sample;
	for (size_t at = offsetof(struct kernel_time, launches); at < sizeof(sample);
	     at += sizeof(double))
		memcpy((char *)&kernel->middle + at, &(double){times_middle(kernel, at)},
		       sizeof(double));
}

static struct timed_kernel *timing_add_kernel(struct timing *timing, const char *key)
{
	size_t *index = allocate(sizeof(*index));

	map_put(&timing->indices, key, index);
	timing->kernels = grow(timing->kernels, timing->count, sizeof(*timing->kernels));
	timing->kernels[ *index = timing->count++] = (struct timed_kernel){0};
	return &timing->kernels[*index];
}

static struct timed_kernel *timing_kernel(const struct timing *timing, const char *key)
{
	const size_t *index = map_get(&timing->indices, key);

	return index ? &timing->kernels[*index] : NULL;
}

void timing_add_round(struct timing *timing, const struct trace *trace)
{
	for (const struct kernel_time *sample = trace->kernels;
	     sample != END_OF(trace->kernels, trace->count); sample++) {
		const char *key = kernel_time_key(sample);
		struct timed_kernel *kernel;

		/* Static kernels of two sources can have one key. */
		while ((kernel = timing_kernel(timing, key)) &&
		       !equal(kernel->middle.symbol, sample->symbol))
			key = concat(key, "'", NULL);
		kernel = kernel ? kernel : timing_add_kernel(timing, key);
		kernel->launches[timing->rounds] = sample->launches;
		kernel->medians[timing->rounds] = sample->median;
		times_add_sample(kernel, *sample);
	}
	timing->rounds++;
}

struct inventory timing_inventory(const struct timing *timing, const struct job *test,
                                  const struct inventory *build)
{
	struct inventory ran = {0};
	struct map symbols = {0};

	for (size_t i = 0; i < timing->count; i++)
		map_mark(&symbols, timing->kernels[i].middle.symbol);
	for (size_t i = 0; i < build->kernel_count; i++) {
		const struct inventory_kernel *entry = &build->kernels[i];

		/* A test may load any library or image, and a script may also run any program. */
		if ((entry->output->job != test && entry->output->job->rule->program &&
		     !test->binary->test.script) ||
		    !map_get(&symbols, entry->kernel->name))
			continue;
		ran.kernels = grow(ran.kernels, ran.kernel_count, sizeof(*entry));
		ran.kernels[ran.kernel_count++] = *entry;
	}
	map_free(&symbols);
	return ran;
}

void timing_identify(struct timing *timing, struct job *test, const struct inventory *build)
{
	struct inventory ran = timing_inventory(timing, test, build);
	uint64_t code = hash_list(stamp_take(test->path).content, &test->binary->test.arguments);

	timing->debug = test->config->debug;
	timing->partial = job_record(test)->partial;
	for (size_t i = 0; i < ran.kernel_count; i++) {
		const struct record *record = ran.kernels[i].output->job->record;

		code = hash_number(code, record->output.content);
		timing->partial |= record->partial != 0;
		timing->debug |= ran.kernels[i].image->debug;
	}
	timing->code = hash_name(code);
	free(ran.kernels);
}

/* What two timings must share to be compared. */
static const char *timing_series(const struct timing *timing)
{
	struct list uuids = {0};

	for (size_t i = 0; i < timing->count; i++)
		list_add_new(&uuids, timing->kernels[i].middle.gpu.uuid);
	list_sort(&uuids);
	list_add(&uuids, timing->name);
	return list_join(&uuids, " ");
}

const char *timing_marks(const struct timing *timing)
{
	return concat(timing->debug ? " (debug)" : "", timing->partial ? " (partial)" : "", NULL);
}

/* All that are stored, the newest first. NULL after the last. */
static const struct timing *times_at(const struct times *times, size_t index)
{
	return index < times->last.count ? &times->last.items[index]
	       : index - times->last.count < times->previous.count
	               ? &times->previous.items[index - times->last.count]
	               : NULL;
}

void timing_compare(struct timing *timing, const struct times *stored)
{
	const struct timing *old;

	for (size_t i = 0; !timing->before && !timing->problem && (old = times_at(stored, i)); i++)
		if (equal(old->name, timing->name) && !old->problem &&
		    !equal(old->code, timing->code) &&
		    equal(timing_series(old), timing_series(timing)))
			timing->before = old;
}

static bool times_wants(const struct selection *wanted, const struct timed_kernel *kernel)
{
	return selection_has_kernel(wanted, kernel->middle.symbol);
}

static struct estimate timing_total(const struct timing *timing, const struct selection *wanted,
                                    bool per_launch)
{
	double totals[TIMING_MOST_ROUNDS] = {0}, launches = 0;

	for (size_t i = 0; i < timing->count; i++) {
		const struct timed_kernel *kernel = &timing->kernels[i];
		size_t rounds = times_wants(wanted, kernel) ? timing->rounds : 0;

		for (size_t k = 0; k < rounds; k++) {
			double weight = per_launch ? kernel->launches[k] > 0 : kernel->launches[k];

			totals[k] += weight * kernel->medians[k];
			launches += weight / (double)rounds;
		}
	}
	return times_estimate(totals, launches ? timing->rounds : 0, launches);
}

struct estimate timing_before(const struct timing *timing, const struct selection *wanted)
{
	return timing->before ? timing_total(timing->before, wanted, timing->per_launch)
	                      : (struct estimate){0};
}

/* How the wanted kernels of some timings were launched. */
struct times_pattern {
	double launches;
	bool uneven; /* by a loop that runs for a time, say, so a faster kernel runs more often */
	bool mixed;  /* else each has one kernel, launched that often */
};

static struct times_pattern times_pattern(const struct timings *variants,
                                          const struct selection *wanted)
{
	struct times_pattern pattern = {0};

	for (size_t i = 0; i < 2 * variants->count; i++) {
		const struct timing *own = &variants->items[i / 2],
				    *timing = i % 2 ? own->before : own;
		size_t rows = 0,
		       count = (i % 2 && !own->before) || timing->problem ? 0 : timing->count;

		for (size_t k = 0; k < count; k++) {
			const struct timed_kernel *kernel = &timing->kernels[k];

			if (!times_wants(wanted, kernel))
				continue;
			for (size_t round = 1; round < timing->rounds; round++)
				pattern.uneven |= kernel->launches[round] && *kernel->launches &&
				                  kernel->launches[round] != *kernel->launches;
			pattern.mixed |= rows++ || (pattern.launches &&
			                            pattern.launches != kernel->middle.launches);
			pattern.launches = kernel->middle.launches;
		}
	}
	return pattern;
}

void timings_rank(struct timings *variants, const struct selection *wanted)
{
	struct times_pattern pattern = times_pattern(variants, wanted);
	struct timing *all = variants->items, *end = END_OF(all, variants->count);

	for (struct timing *timing = all; timing != end; timing++) {
		timing->per_launch = pattern.uneven || !pattern.mixed;
		timing->total = timing_total(timing, wanted, timing->per_launch);
	}
	for (struct timing *timing = all; timing != end; timing++) {
		timing->rank = !timing->problem;
		for (const struct timing *other = all; timing->rank && other != end; other++)
			timing->rank += !other->problem && other->total.high < timing->total.low;
	}
}

static int timings_order(const void *left, const void *right)
{
	const struct timing *a = left, *b = right;
	int order = !a->rank != !b->rank ? !a->rank - !b->rank : (int)a->rank - (int)b->rank;

	order = order || !a->rank ? order : times_rising(&a->total.time, &b->total.time);
	return order ? order : strverscmp(a->name, b->name);
}

void timings_sort(struct timings *variants)
{
	qsort(variants->items, variants->count, sizeof(*variants->items), timings_order);
}

const char *estimate_change(struct estimate time, struct estimate base)
{
	if (base.time <= 0)
		return "";
	if (time.low <= base.high && base.low <= time.high)
		return "tie";
	return format("%+.1f%%", 100 * (time.time / base.time - 1));
}

const char *estimate_noise(struct estimate estimate)
{
	return format("\xc2\xb1%.1f%%", 50 * (estimate.high - estimate.low) / estimate.time);
}

const char *timings_title(const struct timings *variants)
{
	const struct timing *best = variants->items;
	struct list gpus = {0};

	for (size_t i = 0; i < variants->count; i++)
		for (size_t k = 0; k < best[i].count; k++)
			list_add_new(&gpus, best[i].kernels[k].middle.gpu.name);
	return format("%s%s on %s%s", best->test, variants->count > 1 ? "" : timing_marks(best),
	              list_join(&gpus, " and "),
	              !best->rank ? ""
	                          : format(", in %zu rounds%s", best->rounds,
	                                   best->steady ? "" : " that did not settle"));
}

static struct estimate times_of_kernel(const struct timed_kernel *kernel)
{
	double medians[TIMING_MOST_ROUNDS];
	size_t count = 0;

	for (size_t i = 0; kernel && i < TIMING_MOST_ROUNDS; i++)
		if (kernel->launches[i])
			medians[count++] = kernel->medians[i];
	return times_estimate(medians, count, 1);
}

static const struct timed_kernel *timing_only_shape(const struct timing *timing, const char *name)
{
	size_t found = 0, count = 0;

	for (size_t i = 0; i < timing->count && count < 2; i++) {
		char *own = kernel_short_name(timing->kernels[i].middle.symbol);

		found = equal(own, name) && ++count ? i : found;
		free(own);
	}
	return count == 1 ? &timing->kernels[found] : NULL;
}

/* An edit may change a kernel's shape or parameters, so its name is enough if that is clear. */
static struct estimate times_kernel_before(const struct timing *timing,
                                           const struct timed_kernel *kernel)
{
	if (!timing->before)
		return (struct estimate){0};

	const size_t *index = map_get(&timing->before->indices, kernel_time_key(&kernel->middle));
	const char *name = kernel_short_name(kernel->middle.symbol);
	if (index)
		return times_of_kernel(&timing->before->kernels[*index]);
	return times_of_kernel(
		timing_only_shape(timing, name) ? timing_only_shape(timing->before, name) : NULL);
}

static void times_add_change(struct table *table, const struct timing *timing, struct estimate now,
                             struct estimate before)
{
	table_add(table, before.time ? concat(format_nanoseconds(before.time),
	                                      timing_marks(timing->before), NULL)
	                             : "");
	table_add(table, estimate_change(now, before));
}

static void times_add_ranking(struct buffer *out, const struct timings *variants,
                              const struct selection *wanted)
{
	const struct timing *best = variants->items;
	struct table table = {
		.headings = concat(">RANK VARIANT ", best->per_launch ? ">PER_LAUNCH" : ">PER_RUN",
	                           " >NOISE >SLOWER >BEFORE >CHANGE NOT_RANKED", NULL)};

	for (const struct timing *timing = best; timing < best + variants->count; timing++) {
		struct estimate total = timing->total;
		bool ranked = timing->rank && total.time;

		table_add(&table, timing->rank ? format("%zu", timing->rank) : "-");
		table_add(&table, concat(timing->variant ? timing->variant : timing->name,
		                         timing_marks(timing), NULL));
		table_add(&table, ranked ? format_nanoseconds(total.time) : "");
		table_add(&table, ranked ? estimate_noise(total) : "");
		table_add(&table,
		          ranked && timing != best ? estimate_change(total, best->total) : "");
		times_add_change(&table, timing, total, timing_before(timing, wanted));
		table_add(&table, timing->problem ? timing->problem : "");
	}
	table_finish(&table, "", out);
	buffer_add(out, "\n");
}

void timings_add_tables(struct buffer *out, const struct timings *variants,
                        const struct selection *wanted)
{
	struct table table = {.headings = "VARIANT " KERNEL_TIME_HEADINGS
	                                  " >BEFORE >CHANGE " KERNEL_SHAPE_HEADINGS};
	struct times_pattern pattern = times_pattern(variants, wanted);
	const struct timing *best = variants->items;
	bool several = variants->count > 1;
	size_t rows = 0;

	buffer_add_printable(out, timings_title(variants));
	buffer_add(out, "\n");
	if (several || best->problem)
		times_add_ranking(out, variants, wanted);
	for (const struct timing *timing = best; timing < best + variants->count; timing++) {
		for (size_t i = 0; i < timing->count; i++) {
			const struct timed_kernel *kernel = &timing->kernels[i];

			if (!times_wants(wanted, kernel) || rows++ >= TIMES_MOST_ROWS)
				continue;
			table_add(&table, several ? timing->variant : "");
			kernel_time_add_cells(&table, &kernel->middle);
			/* With one kernel, the ranking has said it. */
			times_add_change(&table, timing, times_of_kernel(kernel),
			                 several && !pattern.mixed
			                         ? (struct estimate){0}
			                         : times_kernel_before(timing, kernel));
			kernel_shape_add_cells(&table, &kernel->middle);
		}
	}
	table_finish(&table, "", out);
	if (rows > TIMES_MOST_ROWS)
		buffer_printf(out,
		              "%zu more rows are in " TIMES_NAME "; KERNEL=GLOB chooses some.\n",
		              rows - TIMES_MOST_ROWS);
	if (pattern.uneven && several)
		buffer_add(out,
		           "The number of launches differs between rounds, so the ranking counts "
		           "each kernel once.\n");
	buffer_add(out, "\n");
}

static void times_write_estimate(struct json *json, const char *key, struct estimate estimate)
{
	if (!estimate.time) {
		json_text(json, key, NULL);
		return;
	}
	json_object(json, key);
	json_decimal(json, "ns", estimate.time, 0);
	json_decimal(json, "low_ns", estimate.low, 0);
	json_decimal(json, "high_ns", estimate.high, 0);
	json_end(json);
}

/* `wanted` is NULL for an earlier timing, whose ranking no longer matters. */
static void times_write(struct json *json, const struct timing *timing,
                        const struct selection *wanted)
{
	json_object(json, NULL);
	json_text(json, "name", timing->name);
	json_text(json, "test", timing->test);
	json_text(json, "variant", timing->variant);
	json_text(json, "code", timing->code);
	json_bool(json, "debug", timing->debug);
	json_bool(json, "partial", timing->partial);
	json_integer(json, "rounds", (long long)timing->rounds);
	if (wanted) {
		json_count(json, "rank", timing->rank ? (long long)timing->rank : UNKNOWN);
		json_text(json, "not_ranked", timing->problem);
		json_bool(json, "steady", timing->steady);
		json_bool(json, "per_launch", timing->per_launch);
		times_write_estimate(json, "time",
		                     timing->rank ? timing->total : (struct estimate){0});
		times_write_estimate(json, "before", timing_before(timing, wanted));
	}
	json_rows(json, "kernels");
	for (size_t i = 0; i < timing->count; i++) {
		json_object(json, NULL);
		kernel_time_write(json, &timing->kernels[i].middle);
		json_array(json, "rounds");
		for (size_t k = 0; k < timing->rounds; k++) {
			json_object(json, NULL);
			json_decimal(json, "launches", timing->kernels[i].launches[k], 0);
			json_decimal(json, "median_ns", timing->kernels[i].medians[k], 0);
			json_end(json);
		}
		json_end(json);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

/* Of each series, two versions of the code are enough: the next timing is of one at most. */
static bool times_keeps(struct map *seen, const struct timing *timing)
{
	const char *series = timing_series(timing);

	return !timing->problem && map_mark(seen, concat(series, "\n", timing->code, NULL)) &&
	       (map_mark(seen, series) || map_mark(seen, concat(series, "\n", NULL)));
}

void times_save(const struct configuration *config, const struct timings *last,
                const struct selection *wanted, const struct times *stored)
{
	struct json json = {.out = &(struct buffer){0}};
	const struct timing *old;
	struct map seen = {0};

	json_document(&json, TIMES_SCHEMA);
	json_text(&json, "kernel", wanted->globs.count ? wanted->globs.items[0] : NULL);
	json_text(&json, "note", TRACE_CAVEAT);
	json_rows(&json, "timings");
	for (size_t i = 0; i < last->count; i++) {
		times_keeps(&seen, &last->items[i]);
		times_write(&json, &last->items[i], wanted);
	}
	json_end(&json);
	json_rows(&json, "earlier");
	for (size_t i = 0, kept = 0; kept < TIMES_MOST_PREVIOUS && (old = times_at(stored, i));
	     i++) {
		if (times_keeps(&seen, old)) {
			times_write(&json, old, NULL);
			kept++;
		}
	}
	json_finish(&json);
	side_file_write(config, TIMES_NAME, json.out->data);
}

static void times_read_kernel(struct timing *timing, const struct json_value *object)
{
	const struct json_value *rounds = json_member(object, "rounds");
	struct kernel_time middle = kernel_time_read(object);
	struct timed_kernel *kernel = timing_add_kernel(timing, kernel_time_key(&middle));

	kernel->middle = middle;
	for (size_t i = 0; i < rounds->count && i < timing->rounds; i++) {
		kernel->launches[i] = stored_amount(&rounds->items[i], "launches", 1e18);
		kernel->medians[i] = stored_amount(&rounds->items[i], "median_ns", 1e18);
	}
}

static struct timings times_read(const struct json_value *array)
{
	struct timings timings = {0};

	for (const struct json_value *item = array->items;
	     item != END_OF(array->items, array->count); item++) {
		const struct json_value *time = json_member(item, "time"),
					*kernels = json_member(item, "kernels");
		struct timing timing = {
			.name = json_member(item, "name")->text,
			.test = json_member(item, "test")->text,
			.variant = json_member(item, "variant")->text,
			.problem = json_member(item, "not_ranked")->text,
			.rounds = (size_t)stored_amount(item, "rounds", TIMING_MOST_ROUNDS),
			.code = json_member(item, "code")->text,
			.debug = stored_amount(item, "debug", 1),
			.partial = stored_amount(item, "partial", 1),
			.per_launch = stored_amount(item, "per_launch", 1),
			.total = {stored_amount(time, "ns", 1e18),
		                  stored_amount(time, "low_ns", 1e18),
		                  stored_amount(time, "high_ns", 1e18), 0},
			.rank = (size_t)stored_amount(item, "rank", 1e6),
			.steady = stored_amount(item, "steady", 1),
		};

		for (size_t i = 0; i < kernels->count; i++)
			times_read_kernel(&timing, &kernels->items[i]);
		if (timing.name && timing.test && timing.code)
			timings_add(&timings, timing);
	}
	return timings;
}

struct times times_load(const struct configuration *config)
{
	const char *text = file_text(path_join(config->build, TIMES_NAME));
	struct json_value root;

	if (!text || json_parse(text, strlen(text), &root) ||
	    json_member(&root, "schema")->number != TIMES_SCHEMA)
		return (struct times){0};
	return (struct times){times_read(json_member(&root, "timings")),
	                      times_read(json_member(&root, "earlier")),
	                      json_member(&root, "kernel")->text};
}
