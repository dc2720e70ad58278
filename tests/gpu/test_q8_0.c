#include "check.h"
#include "device.h"
#include "kernels_bindings.h"
#include "numbers.h"

enum { BLOCK_WEIGHTS = 32, GEMV_ROWS_PER_BLOCK = 4, GEMM_TILE = 16 };

/* y[m][n] = x[m][k] * transpose(weights[n][k]), with its operands on the GPU. */
struct product {
	float *y, *x;
	kernels_q8_0_block *weights;
	size_t outputs;
	double *expected;
};

static struct product random_product(int m, int n, int k)
{
	size_t blocks = (size_t)n * k / BLOCK_WEIGHTS, outputs = (size_t)m * n;
	kernels_q8_0_block *weights = check_allocate(blocks, sizeof(*weights));
	float *x = random_floats((size_t)m * k, -0.01f, 0.01f);
	double *expected = check_allocate(outputs, sizeof(*expected));

	for (size_t i = 0; i < blocks; i++) {
		weights[i].scale.bits = random_fp16();
		for (int j = 0; j < BLOCK_WEIGHTS; j++)
			weights[i].quants[j] = (int)(random_bits() % 256) - 128;
	}
	for (size_t out = 0; out < outputs; out++) {
		for (int i = 0; i < k; i++) {
			const kernels_q8_0_block *block =
				&weights[(out % n * k + i) / BLOCK_WEIGHTS];

			expected[out] += fp16_value(block->scale.bits) *
			                 block->quants[i % BLOCK_WEIGHTS] * x[out / n * k + i];
		}
	}
	return (struct product){
		.y = device_buffer(NULL, outputs * sizeof(float)),
		.weights = device_buffer(weights, blocks * sizeof(*weights)),
		.x = device_buffer(x, sizeof(*x) * m * k),
		.outputs = outputs,
		.expected = expected,
	};
}

static void check_product(const struct product *product)
{
	const float *y = device_read(product->y, product->outputs * sizeof(*y));

	check_close("matches the reference", y, product->expected, product->outputs, 1e-5, 1e-4);
}

static void test_gemv(int n, int k)
{
	struct product product = random_product(1, n, k);
	struct kernels_launch at = {.grid = {(n + GEMV_ROWS_PER_BLOCK - 1) / GEMV_ROWS_PER_BLOCK},
	                            .block = {32, GEMV_ROWS_PER_BLOCK}};

	check_case("gemv_q8_0 n %d, k %d", n, k);
	device_launched(
		kernels_gemv_q8_0_gemv_q8_0(&at, product.y, product.weights, product.x, n, k));
	check_product(&product);
}

static void test_gemm(int m, int n, int k)
{
	struct product product = random_product(m, n, k);
	struct kernels_launch at = {
		.grid = {(n + GEMM_TILE - 1) / GEMM_TILE, (m + GEMM_TILE - 1) / GEMM_TILE},
		.block = {GEMM_TILE, GEMM_TILE}};

	check_case("gemm_q8_0 m %d, n %d, k %d", m, n, k);
	device_launched(
		kernels_gemm_q8_0_gemm_q8_0(&at, product.y, product.weights, product.x, m, n, k));
	check_product(&product);
}

int main(void)
{
	if (device_open("gemv_q8_0 and gemm_q8_0")) {
		test_gemv(1, 32);
		test_gemv(37, 96);
		test_gemv(1024, 4096);
		test_gemm(1, 1, 32);
		test_gemm(19, 37, 96);
		test_gemm(64, 128, 1024);
	}
	return check_exit_status();
}
