#include "check.h"
#include "device.h"
#include "numbers.h"

#include <limits.h>
#include <mamba2.h>
#include <math.h>
#include <string.h>

struct shape {
	int batch, length, heads, head_dim, groups, state_dim;
	bool bias_and_skip;
};

/* Elements in one token of x or y, and of b or c; and in the whole state. */
static size_t x_width(const struct mamba2_args *args)
{
	return (size_t)args->heads * args->head_dim;
}

static size_t b_width(const struct mamba2_args *args)
{
	return (size_t)args->groups * args->state_dim;
}

static size_t state_count(const struct mamba2_args *args)
{
	return args->batch * x_width(args) * args->state_dim;
}

/* Every E4M3 code but the two NaNs, so subnormals and 448 too. */
static uint8_t *random_e4m3(size_t count)
{
	uint8_t *values = check_allocate(count, 1);

	for (size_t i = 0; i < count; i++) {
		unsigned sign = random_bits() & 0x80;

		values[i] = sign | random_bits() % 0x7f;
	}
	return values;
}

static struct mamba2_args random_args(struct shape shape)
{
	size_t tokens = (size_t)shape.batch * shape.length;
	struct mamba2_args args = {
		.batch = shape.batch,
		.heads = shape.heads,
		.head_dim = shape.head_dim,
		.state_dim = shape.state_dim,
		.groups = shape.groups,
		.x_scale = 0.004f,
		.b_scale = 0.003f,
		.c_scale = 0.005f,
	};
	float *dt = random_floats(tokens * shape.heads, -4, 2);

	/* exp(100) overflows a float, so a naive softplus fails here. */
	dt[tokens * shape.heads / 2] = 100;
	args.dt = dt;
	args.x = random_e4m3(tokens * x_width(&args));
	args.b = random_e4m3(tokens * b_width(&args));
	args.c = random_e4m3(tokens * b_width(&args));
	args.a = random_floats(shape.heads, -2, -0.1f);
	args.state = random_floats(state_count(&args), -1, 1);
	if (shape.bias_and_skip) {
		args.dt_bias = random_floats(shape.heads, -1, 1);
		args.d = random_floats(shape.heads, -1, 1);
	}
	return args;
}

static void reference_token(const struct mamba2_args *in, size_t token, double *state, double *y)
{
	for (int head = 0; head < in->heads; head++) {
		double dt = in->dt[token * in->heads + head];
		double step = log1p(exp(dt + (in->dt_bias ? in->dt_bias[head] : 0)));
		size_t group = token * b_width(in) + head * in->groups / in->heads * in->state_dim;

		for (int row = head * in->head_dim; row < (head + 1) * in->head_dim; row++) {
			double x = e4m3_value(in->x[token * x_width(in) + row]) * in->x_scale;

			y[row] = in->d ? in->d[head] * x : 0;
			for (int n = 0; n < in->state_dim; n++) {
				double b = e4m3_value(in->b[group + n]) * in->b_scale;
				double c = e4m3_value(in->c[group + n]) * in->c_scale;
				double *cell = &state[row * in->state_dim + n];

				*cell = exp(step * in->a[head]) * *cell + step * x * b;
				y[row] += *cell * c;
			}
		}
	}
}

static void reference_scan(const struct mamba2_args *in, int length, double *state, double *y)
{
	for (size_t i = 0; i < state_count(in); i++)
		state[i] = in->state[i];
	for (size_t token = 0; token < (size_t)in->batch * length; token++)
		reference_token(in, token, state + token / length * x_width(in) * in->state_dim,
		                y + token * x_width(in));
}

/* Tokens first to first + count of each sequence, from array[batch][length][width bytes]. */
static void *upload_tokens(const void *array, struct shape shape, size_t width, int first,
                           int count)
{
	char *part = check_allocate((size_t)shape.batch * count, width);

	for (size_t i = 0; i < (size_t)shape.batch; i++)
		memcpy(part + i * count * width,
		       (const char *)array + (i * shape.length + first) * width, count * width);
	return device_buffer(part, width * shape.batch * count);
}

/* Everything but the state, which the caller carries from call to call. */
static struct mamba2_args upload(const struct mamba2_args *host, struct shape shape, int first,
                                 int count)
{
	struct mamba2_args args = *host;
	size_t per_head = shape.heads * sizeof(float);

	args.x = upload_tokens(host->x, shape, x_width(host), first, count);
	args.b = upload_tokens(host->b, shape, b_width(host), first, count);
	args.c = upload_tokens(host->c, shape, b_width(host), first, count);
	args.dt = upload_tokens(host->dt, shape, per_head, first, count);
	args.a = device_buffer(host->a, per_head);
	args.dt_bias = host->dt_bias ? device_buffer(host->dt_bias, per_head) : NULL;
	args.d = host->d ? device_buffer(host->d, per_head) : NULL;
	args.y = device_buffer(NULL, x_width(host) * shape.batch * count * sizeof(float));
	return args;
}

static void test_steps(const struct mamba2_args *host, struct shape shape, const float *forward_y,
                       const float *forward_state)
{
	size_t state_size = state_count(host) * sizeof(float);
	size_t width = x_width(host), row_size = width * sizeof(float);
	float *state = device_buffer(host->state, state_size);
	bool same = true;

	for (int time = 0; time < shape.length; time++) {
		struct mamba2_args args = upload(host, shape, time, 1);

		args.state = state;
		same &= mamba2_step_fp8(&args, NULL) == MAMBA2_OK;
		const float *y = device_read(args.y, shape.batch * row_size);
		for (size_t i = 0; i < (size_t)shape.batch; i++)
			same &= memcmp(y + i * width, forward_y + (i * shape.length + time) * width,
			               row_size) == 0;
	}
	same &= memcmp(device_read(state, state_size), forward_state, state_size) == 0;
	check_that("repeated steps equal forward, bit for bit", same);
}

static void test_scan(struct shape shape)
{
	struct mamba2_args host = random_args(shape);
	struct mamba2_args args = upload(&host, shape, 0, shape.length);
	size_t states = state_count(&host), outputs = x_width(&host) * shape.batch * shape.length;
	double *expected_state = check_allocate(states, sizeof(double));
	double *expected_y = check_allocate(outputs, sizeof(double));

	check_case("mamba2 batch %d, length %d, %d heads of %d, %d groups of %d", shape.batch,
	           shape.length, shape.heads, shape.head_dim, shape.groups, shape.state_dim);
	reference_scan(&host, shape.length, expected_state, expected_y);
	args.state = device_buffer(host.state, states * sizeof(float));
	int status = mamba2_forward_fp8(&args, shape.length, NULL);
	if (status != MAMBA2_OK) {
		check_that(mamba2_error_string(status), false);
		return;
	}
	const float *y = device_read(args.y, outputs * sizeof(float));
	const float *state = device_read(args.state, states * sizeof(float));
	check_close("y matches the reference", y, expected_y, outputs, 1e-4, 1e-4);
	check_close("state matches the reference", state, expected_state, states, 1e-4, 1e-5);
	test_steps(&host, shape, y, state);
}

static void expect_refusal(const struct mamba2_args *args, int length, int status, const char *word)
{
	check_that(mamba2_error_string(status), mamba2_forward_fp8(args, length, NULL) == status &&
	                                                strstr(mamba2_error_string(status), word));
}

static void test_bad_arguments(void)
{
	struct mamba2_args good = random_args((struct shape){1, 1, 4, 2, 2, 8, false}), bad;

	good.y = random_floats(x_width(&good), 0, 1);
	check_case("mamba2 refuses");
	expect_refusal(NULL, 1, MAMBA2_NULL_POINTER, "NULL");
	expect_refusal(&good, 0, MAMBA2_BAD_SIZE, "length");
	bad = good;
	bad.state = NULL;
	expect_refusal(&bad, 1, MAMBA2_NULL_POINTER, "NULL");
	bad = good;
	bad.groups = 3;
	expect_refusal(&bad, 1, MAMBA2_BAD_GROUPS, "groups");
	bad = good;
	bad.state_dim = MAMBA2_MAX_STATE_DIM + 1;
	expect_refusal(&bad, 1, MAMBA2_STATE_TOO_WIDE, "state_dim");
	bad = good;
	bad.batch = INT_MAX / 8 + 1;
	expect_refusal(&bad, 1, MAMBA2_TOO_MANY_ROWS, "batch");
	bad = good;
	bad.c_scale = NAN;
	expect_refusal(&bad, 1, MAMBA2_BAD_SCALE, "c_scale");
}

int main(void)
{
	check_case("mamba2");
	check_that("the version is the header's", mamba2_get_version() == MAMBA2_VERSION);
	test_bad_arguments();
	if (device_open("mamba2 scan")) {
		test_scan((struct shape){1, 1, 1, 1, 1, 1, true});
		test_scan((struct shape){3, 17, 6, 5, 3, 37, true});
		test_scan((struct shape){1, 9, 3, 7, 3, MAMBA2_MAX_STATE_DIM, false});
		test_scan((struct shape){2, 200, 8, 64, 2, 128, true});
	}
	return check_exit_status();
}
