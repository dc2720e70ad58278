/* Runs the tests whose names hold the first argument, and prints the results as bats does. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

static struct test {
	const char *name;
	void (*run)(void);
} * tests;
static size_t test_count;
static const char *last_input;

void test_add(const char *name, void (*run)(void))
{
	tests = grow(tests, test_count, sizeof(*tests));
	tests[test_count++] = (struct test){replaced(name, "_", " "), run};
}

void test_fail(const char *file, int line, const char *what)
{
	struct buffer text = {0};

	buffer_add_printable(
		&text, last_input ? format("%s; the last input was '%s'", what, last_input) : what);
	printf("# %s:%d: %s\n", file, line, text.data);
	exit(1);
}

void test_compare(const char *file, int line, const char *got, const char *wanted)
{
	if (got && wanted ? !equal(got, wanted) : got != wanted)
		test_fail(file, line,
		          format("got '%s', wanted '%s'", got ? got : "NULL",
		                 wanted ? wanted : "NULL"));
}

const char *test_joined(struct list list)
{
	return list_join(&list, "|");
}

size_t random_below(size_t bound)
{
	return (size_t)lrand48() % bound;
}

char *random_text(const char *pieces, size_t most)
{
	struct list choices = list_split(pieces, "|");
	struct buffer text = {0};

	for (size_t count = random_below(most + 1); count; count--)
		buffer_add(&text, choices.items[random_below(choices.count)]);
	last_input = buffer_text(&text);
	return copy_text(last_input);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static bool passes(const struct test *test)
{
	const char *seed = getenv("KMK_TEST_SEED");
	char folder[] = "/tmp/kmk-unit-XXXXXX";
	int status = 1;

	fflush(stdout);
	if (!mkdtemp(folder))
		return false;
	if (fork() == 0) {
		CHECK(chdir(folder) == 0);
		srand48(seed ? strtol(seed, NULL, 10) : 1);
		test->run();
		exit(0);
	}
	wait(&status);
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return status == 0;
}

int main(int argc, char **argv)
{
	size_t failed = 0;

	printf("1..%zu\n", test_count);
	for (size_t i = 0; i < test_count; i++) {
		bool chosen = argc < 2 || strstr(tests[i].name, argv[1]);
		bool passed = !chosen || passes(&tests[i]);

		if (chosen)
			printf("%s %zu %s\n", passed ? "ok" : "not ok", i + 1, tests[i].name);
		failed += !passed;
	}
	return failed > 0;
}
