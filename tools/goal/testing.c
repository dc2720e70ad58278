#include "goal/testing.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "ship/consumer.h"
#include "state/stale.h"

/* The status by which a test says that it cannot run here, as under Automake and Meson. */
enum { STATUS_OF_SKIP = 77 };

struct test_run {
	const struct plan *plan;
	size_t passed, skipped;
	struct list failed;
};

static void test_say(const char *word, const char *colour_code, const char *text)
{
	struct buffer line = {0};

	buffer_printf(&line, "%s%s%s ", colour(STDOUT_FILENO, colour_code), word,
	              colour(STDOUT_FILENO, "0"));
	buffer_add_printable(&line, text);
	buffer_add(&line, "\n");
	write_all(STDOUT_FILENO, line.data, line.size);
}

static void test_show_output(const struct buffer *output)
{
	write_all(STDOUT_FILENO, output->data, output->size);
	if (output->size && output->data[output->size - 1] != '\n')
		write_all(STDOUT_FILENO, "\n", 1);
}

static void test_fail(struct test_run *run, const struct job *job, const char *cause)
{
	list_add(&run->failed, job->name);
	test_say("FAIL", "1;31", format("%s: %s", job->name, cause));
}

static void test_skip(struct test_run *run, const struct job *job, const char *reason)
{
	if (run->plan->config.strict) {
		test_fail(run, job, format("KERNELS_STRICT refuses a skip: %s", reason));
		return;
	}
	run->skipped++;
	test_say("SKIP", "33", format("%s: %s", job->name, reason));
}

static const char *last_words(struct buffer *output)
{
	const char *text = trimmed(buffer_text(output)), *newline = strrchr(text, '\n');

	return newline ? newline + 1 : *text ? text : "it gave no reason";
}

static const char *test_failure(const struct job *job, const struct outcome *outcome)
{
	if (outcome->timed_out)
		return format("stopped after %ld s; if it needs longer, set %s.timeout or "
		              "KERNELS_TIMEOUT",
		              job->binary->timeout, job->binary->subject);
	if (outcome->signal)
		return format("killed by signal %d (%s)", outcome->signal,
		              strsignal(outcome->signal));
	return format("exit status %d", outcome->status);
}

static struct list test_environment(const struct job *job)
{
	const char *build = consumer_path(job->config->build), *others = getenv("LD_LIBRARY_PATH");
	struct list environment = {0};

	list_add(&environment, concat("KERNELS_DIR=", build, NULL));
	/* A run path that the makefile chose is for the installed files. */
	if (binary_has_shared_sibling(job->binary))
		list_add(&environment, concat("LD_LIBRARY_PATH=", build,
		                              others && *others ? ":" : NULL, others, NULL));
	return environment;
}

static void test_one(struct test_run *run, struct job *job)
{
	const struct configuration *config = job->config;
	struct list argv = {0}, environment = test_environment(job);
	struct outcome outcome;

	if (job_record(job)->status != STATUS_BUILT) {
		test_skip(run, job, job->record->reason ? job->record->reason : "it was not built");
		return;
	}
	list_extend(&argv, &config->runner);
	list_add(&argv, strchr(job->path, '/') ? job->path : concat("./", job->path, NULL));
	list_extend(&argv, &job->binary->arguments);
	if (config->verbose)
		test_say("RUN", "0", words_join(&argv));

	uint64_t began = stopwatch_ms();
	bool passed =
		process_run_within(&argv, &environment, (int)job->binary->timeout * 1000, &outcome);
	bool skipped = !outcome.timed_out && outcome.status == STATUS_OF_SKIP;
	if (process_interrupted())
		raise(process_interrupted());
	run->passed += passed;
	if (passed)
		test_say("PASS", "32",
		         format("%s (%.1f s)", job->name, (double)(stopwatch_ms() - began) / 1000));
	else if (skipped)
		test_skip(run, job, last_words(&outcome.output));
	else
		test_fail(run, job, test_failure(job, &outcome));
	if (config->verbose || !(passed || skipped))
		test_show_output(&outcome.output);
	buffer_free(&outcome.output);
}

int test_goal(struct plan *plan)
{
	const struct list *runner = &plan->config.runner;
	struct test_run run = {.plan = plan};
	struct jobs tests = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		if (plan->binaries[i]->tested)
			jobs_add(&tests, plan->binaries[i]->program);
	if (!tests.count && plan->config.test_filter.count)
		die("KERNELS_TEST_FILTER matches neither the name nor the source of any test; "
		    "correct it, or unset it");
	if (!tests.count)
		die("there are no tests; list their sources or names in KERNELS_TEST");
	if (runner->count && !find_program(runner->items[0], getenv("PATH")))
		die("KERNELS_RUNNER is '%s', which is not on PATH; install it, or unset the "
		    "variable",
		    runner->items[0]);
	if (plan->toolkit.cross && !runner->count)
		die("the tests are built for another CPU, so they cannot run here; set "
		    "KERNELS_RUNNER to an emulator, or to a command that runs them on the target");
	if (!plan->skip_all && !plan->toolkit.cross && !choice_gpus(&plan->choice)->archs.count)
		warn("no GPU was found (%s), so a test that needs one will fail or skip",
		     choice_gpus(&plan->choice)->reason);
	for (size_t i = 0; i < tests.count; i++)
		test_one(&run, tests.items[i]);
	test_say("tests:", "0",
	         format("%zu passed, %zu skipped, %zu failed%s%s", run.passed, run.skipped,
	                run.failed.count, run.failed.count ? ": " : "",
	                list_join(&run.failed, " ")));
	return run.failed.count ? EXIT_CHECK_FAILED : 0;
}
