#include "goal/catalog.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "deps/kinds.h"
#include "graph/module.h"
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

/* Links to all that is in two folders. Where both have a folder of one name, so does the view. */
static void view_fill(const char *view, const char *built, const char *own)
{
	struct list names = folder_names(built), others = folder_names(own);

	list_extend(&names, &others);
	make_folders(view);
	for (size_t i = 0; i < names.count; i++) {
		const char *link = path_join(view, names.items[i]),
			   *first = path_join(built, names.items[i]),
			   *second = path_join(own, names.items[i]);

		if (file_or_link_exists(link) || equal(names.items[i], "__pycache__"))
			continue;
		if (is_folder(first) && is_folder(second))
			view_fill(link, first, second);
		else if (symlink(path_resolved(file_exists(first) ? first : second), link) != 0)
			die("cannot write %s: %s; check the folder's permissions and the free "
			    "space",
			    link, strerror(errno));
	}
}

/* A package's .py files lie in the project and its modules in the build, and Python takes one
 * folder. */
static const char *script_python_path(const struct request *request, const char *build)
{
	const char *built = path_join(build, MODULE_FOLDER),
		   *view = path_absolute(concat(request->path, ".python", NULL));
	struct list packages = folder_names(built), roots = list_split(". src python", " ");

	remove_tree(view);
	for (size_t i = 0; i < packages.count; i++) {
		for (size_t j = 0; j < roots.count; j++) {
			const char *own = source_locate(
				request, path_join(roots.items[j], packages.items[i]));

			if (file_exists(path_join(own, "__init__.py")))
				view_fill(path_join(view, packages.items[i]),
				          path_join(built, packages.items[i]), own);
		}
	}
	return concat(view, ":", built, ":", build, NULL);
}

static const char *variable_starting_with(const char *name, const char *first)
{
	const char *others = getenv(name);

	return concat(name, "=", first, others && *others ? ":" : NULL, others, NULL);
}

static struct list test_environment(const struct job *job)
{
	const char *build = path_resolved(job->config->build);
	bool script = job->binary->test.script;
	struct list environment = {0};

	list_add(&environment, concat("KERNELS_DIR=", build, NULL));
	/* A run path that the makefile chose is for the installed files. */
	if (script || binary_has_shared_sibling(job->binary))
		list_add(&environment, variable_starting_with("LD_LIBRARY_PATH", build));
	if (script)
		list_add(&environment,
		         variable_starting_with("PYTHONPATH",
		                                script_python_path(job->config->request, build)));
	return environment;
}

/* Modules load only in the Python that they were built for. A shell script need not be executable.
 */
static struct list script_interpreter(struct request *request, const char *path)
{
	char *text = file_text(path);

	if (!text)
		die("cannot read the test %s: %s; correct KERNELS_TEST", path, strerror(errno));
	if (!ends_with(path, ".py"))
		return list_split(starts_with(text, "#!") ? next_line(&text) + 2 : "/bin/sh",
		                  BLANKS);
	if (python_of_build(request)->problem)
		die("%s cannot be run: %s", path, python_of_build(request)->problem);
	return python_of_build(request)->command;
}

enum test_result test_one(struct job *job, const struct list *variables, bool quiet)
{
	const struct configuration *config = job->config;
	const struct binary_test *test = &job->binary->test;
	struct list argv = {0}, environment = test_environment(job);
	enum test_result result = TEST_PASSED;
	struct outcome outcome;

	if (test->script && job->skip)
		return test_skip(job, job->skip);
	if (!test->script && job_record(job)->status != STATUS_BUILT)
		return test_skip(job,
		                 job->record->reason ? job->record->reason : "it was not built");
	list_extend(&environment, variables);
	list_extend(&argv, &test->runner);
	if (test->script) {
		struct list interpreter = script_interpreter(job->config->request, job->path);

		list_extend(&argv, &interpreter);
	}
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

static void test_check_runner(const struct job *job)
{
	const struct binary *binary = job->binary;
	const struct list *runner = &binary->test.runner;
	bool own = runner->items != job->config->tests.runner.items;

	if (runner->count && !find_program(runner->items[0], getenv("PATH")))
		die("%s is '%s', which is not on PATH; install it, or unset the variable",
		    own ? concat(binary->subject, ".runner", NULL) : "KERNELS_RUNNER",
		    runner->items[0]);
	if (job->toolkit->cross && !runner->count && !binary->test.script)
		die("the tests are built for another CPU, so they cannot run here; set "
		    "KERNELS_RUNNER to an emulator, or to a command that runs them on the target");
}

struct jobs tests_chosen(const struct plan *plan)
{
	struct jobs tests = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		if (plan->binaries[i]->test.chosen)
			jobs_add(&tests, plan->binaries[i]->jobs.program);
	if (!tests.count && plan->config.tests.filter.count)
		die("KERNELS_TEST_FILTER matches neither the name nor the source of any test; "
		    "correct it, or unset it");
	if (!tests.count)
		die("there are no tests; list their sources or names in KERNELS_TEST");
	for (size_t i = 0; i < tests.count; i++)
		test_check_runner(tests.items[i]);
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
