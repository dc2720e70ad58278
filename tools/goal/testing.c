#include "goal/testing.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "state/stale.h"

/* The status by which a test says that it cannot run here, as under Automake and Meson. */
enum { STATUS_OF_SKIP = 77 };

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

static enum test_result test_fail(const struct job *job, const char *cause)
{
	test_say("FAIL", "1;31", format("%s: %s", job->name, cause));
	return TEST_FAILED;
}

static enum test_result test_skip(const struct job *job, const char *reason)
{
	if (job->config->strict)
		return test_fail(job, format("KERNELS_STRICT refuses a skip: %s", reason));
	test_say("SKIP", "33", format("%s: %s", job->name, reason));
	return TEST_SKIPPED;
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
		              job->binary->test.timeout, job->binary->subject);
	if (outcome->signal)
		return format("killed by signal %d (%s)", outcome->signal,
		              strsignal(outcome->signal));
	return format("exit status %d", outcome->status);
}

static struct list test_environment(const struct job *job)
{
	const char *build = path_resolved(job->config->build), *others = getenv("LD_LIBRARY_PATH");
	struct list environment = {0};

	list_add(&environment, concat("KERNELS_DIR=", build, NULL));
	/* A run path that the makefile chose is for the installed files. */
	if (binary_has_shared_sibling(job->binary))
		list_add(&environment, concat("LD_LIBRARY_PATH=", build,
		                              others && *others ? ":" : NULL, others, NULL));
	return environment;
}

enum test_result test_one(struct job *job, const struct list *variables, bool quiet)
{
	const struct configuration *config = job->config;
	struct list argv = {0}, environment = test_environment(job);
	enum test_result result = TEST_PASSED;
	struct outcome outcome;

	if (job_record(job)->status != STATUS_BUILT)
		return test_skip(job,
		                 job->record->reason ? job->record->reason : "it was not built");
	list_extend(&environment, variables);
	list_extend(&argv, &config->runner);
	list_add(&argv, strchr(job->path, '/') ? job->path : concat("./", job->path, NULL));
	list_extend(&argv, &job->binary->test.arguments);
	if (config->verbose)
		test_say("RUN", "0", words_join(&argv));

	uint64_t began = stopwatch_ms();
	bool passed = process_run_within(&argv, &environment, (int)job->binary->test.timeout * 1000,
	                                 &outcome);
	bool skipped = !outcome.timed_out && outcome.status == STATUS_OF_SKIP;
	if (process_interrupted())
		raise(process_interrupted());
	if (passed && !quiet)
		test_say("PASS", "32",
		         format("%s (%.1f s)", job->name, (double)(stopwatch_ms() - began) / 1000));
	else if (skipped)
		result = test_skip(job, last_words(&outcome.output));
	else if (!passed)
		result = test_fail(job, test_failure(job, &outcome));
	if (config->verbose || !(passed || skipped))
		test_show_output(&outcome.output);
	buffer_free(&outcome.output);
	return result;
}

struct jobs tests_chosen(const struct plan *plan)
{
	const struct list *runner = &plan->config.runner;
	struct jobs tests = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		if (plan->binaries[i]->test.chosen)
			jobs_add(&tests, plan->binaries[i]->jobs.program);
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
	return tests;
}

int test_goal(struct plan *plan)
{
	struct jobs tests = tests_chosen(plan);
	struct list failed = {0};
	size_t passed = 0;

	if (!plan->skip_all && !plan->toolkit.cross && !choice_gpus(&plan->choice)->archs.count)
		warn("no GPU was found (%s), so a test that needs one will fail or skip",
		     choice_gpus(&plan->choice)->reason);
	for (size_t i = 0; i < tests.count; i++) {
		enum test_result result = test_one(tests.items[i], &(struct list){0}, false);

		passed += result == TEST_PASSED;
		if (result == TEST_FAILED)
			list_add(&failed, tests.items[i]->name);
	}
	test_say("tests:", "0",
	         format("%zu passed, %zu skipped, %zu failed%s%s", passed,
	                tests.count - passed - failed.count, failed.count, failed.count ? ": " : "",
	                list_join(&failed, " ")));
	return failed.count ? EXIT_CHECK_FAILED : 0;
}
