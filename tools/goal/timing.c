#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/kernel_name.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "goal/catalog.h"
#include "report/code.h"
#include "report/times.h"
#include "run/slots.h"
#include "state/manifest.h"
#include "state/stale.h"

/* The noise is unknown before the first, and its bounds are not sure before the second. */
enum { LEAST_ROUNDS = 3, USUAL_ROUNDS = 5 };
/* The leaders must have been the same after this many rounds in a row. */
enum { STEADY_ROUNDS = 3 };
/* Noise up to this share is not worth more rounds. */
#define SMALL_NOISE 0.02
/* A template with more instances than this is named without its arguments. */
enum { MOST_INSTANCES = 8 };

struct time_session {
	struct tracer *tracer;
	struct selection wanted;
	struct inventory build;
	struct times stored;
	struct timings results;
	struct inventory ran;  /* the kernels of the build that any test launched */
	struct list idle;      /* why each test that passed has no time */
	struct buffer winners; /* the closing lines */
	size_t failed;
};

static void time_once(struct time_session *session, struct job *test, struct timing *timing)
{
	struct list variables = tracer_start(session->tracer);
	enum test_result result = test_one(test, &variables, true);
	struct trace trace = tracer_stop(session->tracer);
	const char *empty = trace_why_empty(&trace, &session->wanted);

	session->failed += result == TEST_FAILED;
	if (result != TEST_PASSED) {
		*timing = (struct timing){.name = timing->name,
		                          .test = timing->test,
		                          .variant = timing->variant,
		                          .problem = result == TEST_FAILED ? "it failed"
		                                                           : "it was skipped"};
		return;
	}
	timing_add_round(timing, &trace);
	/* With launches missing, it would seem faster than it is. */
	timing->problem = empty ? concat("it ", empty, NULL) : trace_gap(&trace);
	free(trace.kernels);
}

/* A new order in each round spreads a drift of the clocks or the heat over all variants. */
static void time_round(struct time_session *session, const struct jobs *tests,
                       struct timings *variants)
{
	size_t *order = allocate(tests->count * sizeof(*order));
	static uint64_t draws;

	for (size_t i = 0; i < tests->count; i++) {
		size_t other = hash_number(clock_ms(), draws++) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < tests->count; i++)
		if (!variants->items[order[i]].problem)
			time_once(session, tests->items[order[i]], &variants->items[order[i]]);
	free(order);
}

/* A hash of which variants lead; 0 if none is left. */
static uint64_t time_leaders(const struct timings *variants)
{
	uint64_t leaders = 0;

	for (size_t i = 0; i < variants->count; i++)
		leaders = variants->items[i].rank == 1 ? hash_number(leaders, i) | 1 : leaders;
	return leaders;
}

/* Whether more rounds could hardly change who leads. */
static bool time_lead_is_clear(const struct timings *variants)
{
	size_t leaders = 0, ranked = 0;
	bool noisy = false;

	for (size_t i = 0; i < variants->count; i++) {
		const struct timing *timing = &variants->items[i];
		double noise = (timing->total.high - timing->total.low) / 2;

		ranked += timing->rank != 0;
		leaders += timing->rank == 1;
		noisy |= timing->rank == 1 && noise > SMALL_NOISE * timing->total.time &&
		         noise > 2 * timing->total.least_noise;
	}
	return !noisy || (leaders == 1 && ranked > 1);
}

/* Tells whether the ranking settled. */
static bool time_rounds(struct time_session *session, const struct jobs *tests,
                        struct timings *variants, long timeout)
{
	uint64_t began = stopwatch_ms(), limit = (uint64_t)timeout * 1000;
	uint64_t last_leaders = 0;

	for (size_t round = 1, streak = 0; round <= TIMING_MOST_ROUNDS; round++) {
		time_round(session, tests, variants);
		timings_rank(variants, &session->wanted);

		uint64_t leaders = time_leaders(variants);
		streak = leaders == last_leaders ? streak + 1 : 1;
		last_leaders = leaders;
		if (!leaders || (round >= USUAL_ROUNDS && streak >= STEADY_ROUNDS &&
		                 time_lead_is_clear(variants)))
			return true;
		if (round >= LEAST_ROUNDS && limit && stopwatch_ms() - began >= limit)
			break;
	}
	return false;
}

static void time_add_setting(struct buffer *out, const struct binary *binary)
{
	const char *words = words_join(&binary->variant.choices);

	buffer_add_printable(out, format("%s.variants = %s", binary->subject,
	                                 replaced(replaced(words, "$", "$$"), "#", "\\#")));
	buffer_add(out, "\n");
}

static void time_add_winner(struct buffer *out, const struct timings *variants,
                            const struct binary *winner)
{
	size_t leaders = 0;

	for (size_t i = 0; i < variants->count; i++)
		leaders += variants->items[i].rank == 1;
	if (leaders > 1)
		buffer_printf(out, "%zu variants tie. To build the first alone:\n", leaders);
	else
		buffer_printf(out, "To build the %s alone:\n",
		              variants->items[1].rank ? "fastest" : "only ranked variant");
	/* A library that has the test's axes is swept along with it. */
	for (size_t i = 0; i < winner->sibling_count; i++) {
		const struct list *choices = &winner->siblings[i].binary->variant.choices;
		bool follows = choices->count;

		for (size_t k = 0; k < choices->count; k++)
			follows = follows && list_has(&winner->variant.choices, choices->items[k]);
		if (follows)
			time_add_setting(out, winner->siblings[i].binary);
	}
	time_add_setting(out, winner);
}

static void time_note_kernels(struct time_session *session, const struct timing *timing,
                              const struct job *test)
{
	struct inventory ran = timing_inventory(timing, test, &session->build),
			 *all = &session->ran;

	for (size_t i = 0; i < ran.kernel_count; i++) {
		all->kernels = grow(all->kernels, all->kernel_count, sizeof(*all->kernels));
		all->kernels[all->kernel_count++] = ran.kernels[i];
	}
}

/* `tests` are the variants of one test. */
static void time_test(struct time_session *session, const struct jobs *tests, long timeout)
{
	struct timings variants = {0};
	struct buffer out = {0};
	const char *idle = NULL;
	bool timed = false;

	for (size_t i = 0; i < tests->count; i++) {
		const struct job *test = tests->items[i];

		timings_add(&variants, (struct timing){.name = test->name,
		                                       .test = test->binary->subject,
		                                       .variant = test->binary->variant.label});
	}

	bool steady = time_rounds(session, tests, &variants, timeout);
	for (size_t i = 0; i < tests->count; i++) {
		struct timing *timing = &variants.items[i];

		timing->steady = steady;
		timing_identify(timing, tests->items[i], &session->build);
		timing_compare(timing, &session->stored);
		time_note_kernels(session, timing, tests->items[i]);
		timed |= timing->total.time > 0;
		idle = timing->rounds ? timing->problem : idle;
	}
	if (!timed) {
		if (idle)
			list_add(&session->idle,
			         format("%s has no time: %s", variants.items->test, idle));
		return;
	}
	timings_rank(&variants, &session->wanted);
	timings_sort(&variants);
	timings_add_tables(&out, &variants, &session->wanted);
	print_buffer(&out);
	for (size_t i = 0; i < tests->count; i++) {
		timings_add(&session->results, variants.items[i]);
		if (tests->count > 1 && variants.items->rank &&
		    variants.items->name == tests->items[i]->name)
			time_add_winner(&session->winners, &variants, tests->items[i]->binary);
	}
}

static bool time_is_name(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The items between the "<" at `text` and its ">". None if that does not come. */
static struct list time_bracketed(const char *text)
{
	struct list items = {0};
	int depth = 0;

	for (const char *at = text, *start = text + 1; *at; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (!depth || (depth == 1 && *at == ',')) {
			list_add(&items, trimmed(copy_span(start, (size_t)(at - start))));
			start = at + 1;
		}
		if (!depth)
			return items;
	}
	return (struct list){0};
}

/* "T N" for "template <class T, int N = 4> __global__ void"; "" if it is not that plain. */
static const char *time_parameters_in(const char *head)
{
	const char *keyword = strstr(head, "template");
	const char *list = keyword ? trimmed(keyword + strlen("template")) : "";
	struct list parameters = *list == '<' ? time_bracketed(list) : (struct list){0},
		    names = {0};

	for (size_t i = 0; i < parameters.count; i++) {
		const char *text = parameters.items[i];
		const char *declared = trimmed(copy_span(text, strcspn(text, "=")));
		const char *name = declared + strlen(declared);

		while (name > declared && time_is_name(name[-1]))
			name--;
		if (!*name || name == declared || strpbrk(text, "#.\\") || name[-1] == ':' ||
		    one_of(name, "int long short char"))
			return "";
		list_add(&names, name);
	}
	return list_join(&names, " ");
}

static char *time_without_comments(char *text)
{
	for (char *at = text; at && (at = strchr(at, '/')); at++) {
		char *end = at[1] == '/'   ? strchr(at, '\n')
		            : at[1] == '*' ? strstr(at + 2, "*/")
		                           : NULL;

		if (end)
			memset(at, ' ', (size_t)(end - at) + (*end == '*' ? 2 : 0));
	}
	return text;
}

/*
 * KERNELS_ONLY takes template arguments by name, and a symbol has only their values. The names are
 * read from the project's files, if all that declare the kernel agree.
 */
static struct list time_parameters(const struct job *compile, const char *kernel)
{
	const struct stamped *files = compile ? &job_record((struct job *)compile)->inputs : NULL;
	struct list found = {0};

	for (size_t i = 0; files && i < files->count; i++) {
		char *text = time_without_comments(file_text(files->items[i].path));

		for (const char *at = text; at && (at = strstr(at, kernel)); at++) {
			const char *after = at + strlen(kernel), *start = at;

			if ((at > text && time_is_name(at[-1])) ||
			    after[strspn(after, BLANKS)] != '(')
				continue;
			while (start > text && !strchr(";{}", start[-1]))
				start--;

			const char *head = copy_span(start, (size_t)(at - start));
			if (strstr(head, "__global__"))
				list_add_new(&found, time_parameters_in(head));
		}
		free(text);
	}
	return list_split(found.count == 1 ? found.items[0] : "", " ");
}

/* As KERNELS_ONLY takes it, or NULL where the compiler may spell it in another way. */
static const char *time_argument(const char *value)
{
	size_t digits = strspn(value, "0123456789");

	if (digits && !value[digits + strspn(value + digits, "ul")])
		return copy_span(value, digits);
	return one_of(value, "true false float double int __half __nv_bfloat16") ? value : NULL;
}

/* Leaving an argument out only widens a word. */
static const char *time_instance_word(const char *name, const char *instance,
                                      const struct list *parameters)
{
	struct list values = time_bracketed(instance + strcspn(instance, "<")), arguments = {0};

	for (size_t i = 0; values.count == parameters->count && i < values.count; i++)
		if (time_argument(values.items[i]))
			list_add(&arguments, concat(parameters->items[i], "=",
			                            time_argument(values.items[i]), NULL));
	return arguments.count ? concat(name, ":", list_join(&arguments, ","), NULL) : name;
}

static const char *time_bare_name(const struct inventory_kernel *entry)
{
	const char *colon = strrchr(entry->template_name, ':');

	return colon ? colon + 1 : entry->template_name;
}

static struct list time_words_for(const char *name, const struct inventory *ran)
{
	struct list words = {0}, bare = {0};
	struct map done = {0};

	list_add(&bare, name);
	for (const struct inventory_kernel *entry = ran->kernels;
	     entry < ran->kernels + ran->kernel_count; entry++) {
		if (!equal(time_bare_name(entry), name) || !map_mark(&done, entry->kernel->name))
			continue;

		struct list parameters = time_parameters(entry->compile, name);
		list_add_new(&words, time_instance_word(name, entry->short_name, &parameters));
		if (list_has(&words, name) || done.count > MOST_INSTANCES)
			return bare;
	}
	return words;
}

/* The words name every kernel that ran, wanted or not, since one that is left out traps. */
static struct list time_only_words(const struct time_session *session)
{
	struct map symbols = {0}, with_idle_instances = {0};
	struct list names = {0}, words = {0};

	for (size_t i = 0; i < session->ran.kernel_count; i++) {
		map_mark(&symbols, session->ran.kernels[i].kernel->name);
		list_add(&names, time_bare_name(&session->ran.kernels[i]));
	}
	for (size_t i = 0; i < session->build.kernel_count; i++)
		if (!map_get(&symbols, session->build.kernels[i].kernel->name))
			map_mark(&with_idle_instances, time_bare_name(&session->build.kernels[i]));
	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		struct list own = map_get(&with_idle_instances, names.items[i])
		                          ? time_words_for(names.items[i], &session->ran)
		                          : (struct list){&names.items[i], 1};

		list_extend(&words, &own);
	}
	list_sort(&words);
	return words;
}

static void time_print_advice(struct time_session *session, const struct configuration *config)
{
	struct list words = time_only_words(session);
	bool debug = false, partial = false;
	struct buffer out = {0};

	for (size_t i = 0; i < session->results.count; i++) {
		debug |= session->results.items[i].debug;
		partial |= session->results.items[i].partial;
	}
	for (size_t i = 0; i < session->idle.count; i++) {
		buffer_add_printable(&out, session->idle.items[i]);
		buffer_add(&out, "\n");
	}
	buffer_printf(&out, TRACE_CAVEAT "\nAll figures are in %s.\n",
	              path_join(config->build, TIMES_NAME));
	if (debug)
		buffer_add(
			&out,
			"Debug code is not optimised, so these are not the times of a release.\n");
	if (partial)
		buffer_add(&out,
		           "A partial build may get other code; confirm without KERNELS_ONLY.\n");
	if (words.count && !partial)
		buffer_printf(&out, "To recompile only the kernels that ran: KERNELS_ONLY=%s\n",
		              word_quote(list_join(&words, " ")));
	buffer_add(&out, buffer_text(&session->winners));
	print_buffer(&out);
}

static const char *time_work_folder(const struct configuration *config)
{
	return path_absolute(layout_path(config->state, STATE_TEMPORARY, job_id(TIMES_NAME)));
}

/* One timing at a time in a build folder, since two would slow each other. */
static struct tracer *time_prepare(struct plan *plan)
{
	const struct configuration *config = &plan->config;

	slots_open(config->state);
	slots_claim(job_id(TIMES_NAME), true);
	if (side_file_is_foreign(config, TIMES_NAME))
		die("%s", side_file_obstacle(config, TIMES_NAME));
	return tracer_new((struct tracer_request){choice_gpus(&plan->choice), &plan->toolkit,
	                                          &plan->config.request->values, NULL,
	                                          time_work_folder(config)});
}

int time_goal(struct plan *plan)
{
	struct jobs tests = tests_chosen(plan);
	struct time_session session = {.wanted = code_selection()};

	if (plan->toolkit.cross)
		die("the tests are built for another CPU, so they cannot be timed here; run kmk "
		    "time on "
		    "the target");
	if (!choice_gpus(&plan->choice)->archs.count) {
		complain("timing needs a GPU: %s", choice_gpus(&plan->choice)->reason);
		return EXIT_CHECK_FAILED;
	}
	session.tracer = time_prepare(plan);
	session.stored = times_load(&plan->config);
	session.build = inventory_take(plan);

	struct map done = {0};
	for (size_t i = 0; i < tests.count; i++) {
		const char *subject = tests.items[i]->binary->subject;
		struct jobs variants = {0};

		if (!map_mark(&done, subject))
			continue;
		for (size_t k = i; k < tests.count; k++)
			if (equal(tests.items[k]->binary->subject, subject))
				jobs_add(&variants, tests.items[k]);
		time_test(&session, &variants, tests.items[i]->binary->test.timeout);
	}
	remove_tree(time_work_folder(&plan->config));
	if (!session.results.count) {
		if (session.idle.count)
			complain("%s", list_join(&session.idle, "\n  "));
		else
			complain("nothing was timed, since no test passed");
		return EXIT_CHECK_FAILED;
	}
	times_save(&plan->config, &session.results, &session.wanted, &session.stored);
	time_print_advice(&session, &plan->config);
	return session.failed ? EXIT_CHECK_FAILED : 0;
}
