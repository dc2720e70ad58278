#include "check.h"
#include "device.h"
#include "numbers.h"

#include <math.h>
#include <rowwise.h>

/* Rounding to BF16 costs at most 2^-8; the rest is for the FP32 sums. */
static const double TOLERANCE = 0x1p-8 + 1e-5;

enum { INVALID_VALUE = 1 };

static uint16_t *random_bf16(size_t count, float low, float high)
{
	uint16_t *values = check_allocate(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = bf16_truncate(random_between(low, high));
	return values;
}

static void check_output(const char *what, int status, const uint16_t *output,
                         const double *expected, size_t count)
{
	const uint16_t *bits = device_read(output, count * sizeof(*bits));
	float *values = check_allocate(count, sizeof(*values));

	if (status != 0) {
		check_that("the launch succeeds", false);
		return;
	}
	for (size_t i = 0; i < count; i++)
		values[i] = bf16_value(bits[i]);
	check_close(what, values, expected, count, TOLERANCE, 0);
}

static void test_rmsnorm(int rows, int columns)
{
	/* Large enough that leaving it out would show. */
	const float epsilon = 0.25f;
	size_t count = (size_t)rows * columns;
	uint16_t *x = random_bf16(count, -3, 3), *weight = random_bf16(columns, -2, 2);
	double *expected = check_allocate(count, sizeof(*expected));

	for (size_t first = 0; first < count; first += columns) {
		double squares = 0;

		for (int i = 0; i < columns; i++)
			squares += pow(bf16_value(x[first + i]), 2);
		for (int i = 0; i < columns; i++)
			expected[first + i] = bf16_value(x[first + i]) * bf16_value(weight[i]) /
			                      sqrt(squares / columns + epsilon);
	}

	uint16_t *in = device_buffer(x, count * sizeof(*x));
	uint16_t *out = device_buffer(NULL, count * sizeof(*x));
	uint16_t *weights = device_buffer(weight, columns * sizeof(*weight));
	check_case("rmsnorm %d x %d", rows, columns);
	int status = rowwise_rmsnorm_bf16(out, in, weights, rows, columns, epsilon, NULL);
	check_output("matches the reference", status, out, expected, count);
	status = rowwise_rmsnorm_bf16(in, in, weights, rows, columns, epsilon, NULL);
	check_output("works in place", status, in, expected, count);
}

static void test_softmax(int rows, int columns, float centre)
{
	size_t count = (size_t)rows * columns;
	uint16_t *x = random_bf16(count, centre - 8, centre + 8);
	double *expected = check_allocate(count, sizeof(*expected));

	if (columns > 1)
		x[1] = bf16_truncate(-INFINITY);
	for (size_t first = 0; first < count; first += columns) {
		double total = 0;

		for (int i = 0; i < columns; i++)
			total += exp((double)bf16_value(x[first + i]));
		for (int i = 0; i < columns; i++)
			expected[first + i] = exp((double)bf16_value(x[first + i])) / total;
	}

	uint16_t *in = device_buffer(x, count * sizeof(*x));
	uint16_t *out = device_buffer(NULL, count * sizeof(*x));
	check_case("softmax %d x %d around %g", rows, columns, centre);
	int status = rowwise_softmax_bf16(out, in, rows, columns, NULL);
	check_output("matches the reference", status, out, expected, count);
	status = rowwise_softmax_bf16(in, in, rows, columns, NULL);
	check_output("works in place", status, in, expected, count);
}

static void test_bad_arguments(void)
{
	uint16_t row[1] = {0};

	check_case("rowwise refuses");
	check_that("no weights",
	           rowwise_rmsnorm_bf16(row, row, NULL, 1, 1, 0, NULL) == INVALID_VALUE);
	check_that("a negative epsilon",
	           rowwise_rmsnorm_bf16(row, row, row, 1, 1, -1, NULL) == INVALID_VALUE);
	check_that("no columns", rowwise_softmax_bf16(row, row, 1, 0, NULL) == INVALID_VALUE);
}

int main(void)
{
	test_bad_arguments();
	if (device_open("rmsnorm and softmax")) {
		test_rmsnorm(1, 1);
		test_rmsnorm(7, 33);
		test_rmsnorm(301, 4099);
		test_softmax(1, 1, 0);
		/* A float cannot hold exp(200) or exp(-200). */
		test_softmax(7, 33, -200);
		test_softmax(5, 257, 200);
		test_softmax(301, 4099, 0);
	}
	return check_exit_status();
}
