#include "check.h"
#include "device.h"
#include "kernels_bindings.h"
#include "numbers.h"

enum { HOPPER = 90, TILE_M = 64, TILE_N = 16, WARPGROUP_THREADS = 128 };

static uint16_t *random_matrix(size_t count)
{
	uint16_t *values = check_allocate(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = random_fp16();
	return values;
}

static void test_product(int m, int n, int k)
{
	size_t outputs = (size_t)m * n;
	uint16_t *a = random_matrix((size_t)m * k), *b = random_matrix((size_t)n * k);
	double *expected = check_allocate(outputs, sizeof(*expected));

	for (size_t out = 0; out < outputs; out++)
		for (int i = 0; i < k; i++)
			expected[out] +=
				fp16_value(a[out / n * k + i]) * fp16_value(b[out % n * k + i]);

	const uint16_t *device_a = device_buffer(a, sizeof(*a) * m * k);
	const uint16_t *device_b = device_buffer(b, sizeof(*b) * n * k);
	float *device_c = device_buffer(NULL, outputs * sizeof(float));
	struct kernels_launch at = {.grid = {(n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M},
	                            .block = {WARPGROUP_THREADS}};

	check_case("wgmma_f16 m %d, n %d, k %d", m, n, k);
	device_launched(kernels_wgmma_f16_wgmma_f16(&at, device_c, device_a, device_b, m, n, k));
	check_close("matches the reference", device_read(device_c, outputs * sizeof(float)),
	            expected, outputs, 1e-5, 1e-4);
}

int main(void)
{
	if (!device_open("wgmma_f16"))
		return check_exit_status();
	if (device_capability() != HOPPER) {
		check_skip("wgmma_f16", "it runs only on compute capability 9.0");
		return check_exit_status();
	}
	test_product(1, 1, 1);
	test_product(TILE_M, TILE_N, 16);
	test_product(67, 37, 45);
	test_product(256, 128, 512);
	return check_exit_status();
}
