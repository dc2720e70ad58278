#include "check.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* What kernels-test takes for a skip. */
enum { EXIT_SKIPPED = 77 };

static char case_name[200];
static bool failed, skipped;

void check_case(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(case_name, sizeof(case_name), format, args);
	va_end(args);
}

void check_that(const char *what, bool holds)
{
	printf("%s  %s: %s\n", holds ? "ok  " : "FAIL", case_name, what);
	failed |= !holds;
}

void check_close(const char *what, const float *values, const double *reference, size_t count,
                 double relative, double absolute)
{
	size_t i = 0;

	while (i < count &&
	       fabs(values[i] - reference[i]) <= relative * fabs(reference[i]) + absolute)
		i++;
	check_that(what, i == count);
	if (i < count)
		printf("      element %zu is %.9g, not %.9g\n", i, values[i], reference[i]);
}

void check_skip(const char *what, const char *why)
{
	printf("%s: %s\n", what, why);
	skipped = true;
}

int check_exit_status(void)
{
	return failed ? EXIT_FAILURE : skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}

void *check_allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory) {
		perror("calloc");
		exit(EXIT_FAILURE);
	}
	return memory;
}
