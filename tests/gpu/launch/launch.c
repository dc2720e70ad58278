#include "kernels_bindings.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { INTS = 25600, ROUNDS = 201, LAUNCHES = 500 };

static void expect(bool holds, const char *what)
{
	printf("%s - C: %s\n", holds ? "ok" : "not ok", what);
	if (!holds)
		exit(EXIT_FAILURE);
}

static bool ran(int status)
{
	if (status)
		puts(kernels_error());
	return !status && !cuCtxSynchronize();
}

/* The host and the GPU can both reach it. */
static void *pinned(size_t size)
{
	void *memory;

	if (cuMemAllocHost(&memory, size))
		exit(EXIT_FAILURE);
	return memset(memory, 0, size);
}

static void check_gemv(void)
{
	struct kernels_launch at = {.block = {32, 2}};
	kernels_q8_0_block *weights = pinned(2 * sizeof(*weights));
	float *x = pinned(32 * sizeof(*x)), *y = pinned(2 * sizeof(*y));

	for (int i = 0; i < 64; i++) {
		weights[i / 32].scale.bits = 0x3800; /* 0.5 */
		weights[i / 32].quants[i % 32] = (int8_t)(i - 32);
		x[i % 32] = 3;
	}
	expect(ran(kernels_gemv_q8_0_gemv_q8_0(&at, y, weights, x, 2, 32)) && y[0] == -792 &&
	               y[1] == 744,
	       "gemv_q8_0");
}

static void check_affine(void)
{
	struct kernels_launch at = {.block = {3}};
	kernels_bf16 *y = pinned(3 * sizeof(*y)), two = {0x4000};
	float *offsets = pinned(2 * sizeof(*offsets));
	kernels_Affine by = {true, 1.5, offsets, 2};

	offsets[1] = 1;
	expect(ran(kernels_checks_affine(&at, y, &by, two)) && y[0].bits == 0xc040 &&
	               y[1].bits == 0xc080 && y[2].bits == 0xc040,
	       "bf16 and a struct");
}

/* In a thread that has no context yet. */
static void *check_shapes(void *memory)
{
	struct kernels_launch large = {.block = {256}, .shared = INTS * sizeof(int)};
	struct kernels_launch clustered = {.grid = {32}, .cluster = {16}};
	struct kernels_launch together = {.grid = {8}, .cooperative = true};
	int *out = memory, major = 0;

	expect(ran(kernels_checks_count_down(&large, out, INTS)) && out[0] == INTS - 1 &&
	               out[INTS - 2] == 1,
	       "100 KB of shared memory");
	expect(ran(kernels_checks_meet(&together, out)) && out[0] == 7, "a cooperative launch");
	cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
	if (major == 9)
		expect(ran(kernels_checks_cluster_ranks(&clustered, out)) && out[19] == 1603,
		       "a cluster of 16");
	large.block[1] = 8;
	expect(kernels_checks_count_down(&large, out, 0) &&
	               strstr(kernels_error(), "checks.count_down: a block of 256 x 8 x 1 exceeds"),
	       "an error names the kernel");
	return NULL;
}

static double seconds(void)
{
	struct timespec now;

	timespec_get(&now, TIME_UTC);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The two take turns, and a round is short enough never to fill the driver's queue. */
static void time_launches(void)
{
	static const char ptx[] =
		".version 7.0\n.target sm_75\n.address_size 64\n"
		".entry empty(.param .u64 x, .param .u64 y, .param .u32 n) { ret; }";
	struct kernels_launch at = {.block = {32}};
	double times[2][ROUNDS];
	CUmodule module;
	CUfunction bare;
	float *x = NULL;

	if (cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&bare, module, "empty"))
		exit(EXIT_FAILURE);
	for (int round = 0; round < 2 * ROUNDS; round++) {
		double start = seconds();

		for (int n = 0; n < LAUNCHES; n++)
			if (round % 2 ? kernels_checks_empty(&at, x, x, n)
			              : (int)cuLaunchKernel(bare, 1, 1, 1, 32, 1, 1, 0, NULL,
			                                    (void *[]){&x, &x, &n}, NULL))
				exit(EXIT_FAILURE);
		times[round % 2][round / 2] = (seconds() - start) / LAUNCHES * 1e6;
		cuCtxSynchronize();
	}
	qsort(times[0], ROUNDS, sizeof(double), ascending);
	qsort(times[1], ROUNDS, sizeof(double), ascending);
	printf("# C: %.3f us, cuLaunchKernel: %.3f us, ratio %.3f\n", times[1][ROUNDS / 2],
	       times[0][ROUNDS / 2], times[1][ROUNDS / 2] / times[0][ROUNDS / 2]);
}

int main(int argc, char **argv)
{
	struct kernels_launch one = {0};
	pthread_t thread;

	expect(ran(kernels_checks_empty(&one, NULL, NULL, 0)), "a first launch starts the driver");
	check_gemv();
	check_affine();
	pthread_create(&thread, NULL, check_shapes, pinned(INTS * sizeof(int)));
	pthread_join(thread, NULL);
	if (argc > 1 && strcmp(argv[1], "time") == 0)
		time_launches();
	return EXIT_SUCCESS;
}
