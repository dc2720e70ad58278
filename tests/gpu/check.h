/* One printed line for each check. */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stddef.h>

/* Names the checks that follow. */
__attribute__((format(printf, 1, 2))) void check_case(const char *format, ...);

void check_that(const char *what, bool holds);

/* Each value must be within `relative` of its own reference, plus `absolute`. NaN never is. */
void check_close(const char *what, const float *values, const double *reference, size_t count,
                 double relative, double absolute);

void check_skip(const char *what, const char *why);

int check_exit_status(void);

/* Zeroed memory that lives until the test ends. */
void *check_allocate(size_t count, size_t size);

#endif
