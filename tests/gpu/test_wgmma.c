#include "check.h"
#include "device.h"
#include "numbers.h"

#include <stdio.h>

enum { HOPPER = 90, TILE_M = 64, TILE_N = 16, WARPGROUP_THREADS = 128 };

static uint16_t *random_matrix(size_t count)
{
	uint16_t *values = check_allocate(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = random_fp16();
	return values;
}

static void test_product(const char *image, int m, int n, int k)
{
	size_t outputs = (size_t)m * n;
	uint16_t *a = random_matrix((size_t)m * k), *b = random_matrix((size_t)n * k);
	double *expected = check_allocate(outputs, sizeof(*expected));

	for (size_t out = 0; out < outputs; out++)
		for (int i = 0; i < k; i++)
			expected[out] +=
				fp16_value(a[out / n * k + i]) * fp16_value(b[out % n * k + i]);

	void *device_a = device_buffer(a, sizeof(*a) * m * k);
	void *device_b = device_buffer(b, sizeof(*b) * n * k);
	void *device_c = device_buffer(NULL, outputs * sizeof(float));
	struct extent grid = {(n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M};

	check_case("wgmma_f16 m %d, n %d, k %d", m, n, k);
	device_launch(image, "wgmma_f16", grid, (struct extent){WARPGROUP_THREADS, 1},
	              (void *[]){&device_c, &device_a, &device_b, &m, &n, &k});
	check_close("matches the reference", device_read(device_c, outputs * sizeof(float)),
	            expected, outputs, 1e-5, 1e-4);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s IMAGE\n", argv[0]);
		return 2;
	}
	if (!device_open("wgmma_f16"))
		return check_exit_status();
	if (device_capability() != HOPPER) {
		check_skip("wgmma_f16", "it runs only on compute capability 9.0");
		return check_exit_status();
	}
	test_product(argv[1], 1, 1, 1);
	test_product(argv[1], TILE_M, TILE_N, 16);
	test_product(argv[1], 67, 37, 45);
	test_product(argv[1], 256, 128, 512);
	return check_exit_status();
}
