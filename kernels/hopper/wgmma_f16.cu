/* wgmma exists on sm_90a alone: ptxas rejects this file for every other arch. */
#include "../warp.cuh"

#include <stdint.h>

constexpr int WARPGROUP_THREADS = 128;
constexpr int TILE_M = 64, TILE_N = 16, TILE_K = 16;
constexpr int SUMS_PER_THREAD = TILE_M * TILE_N / WARPGROUP_THREADS;

/* Without swizzling, wgmma reads an operand as contiguous 8 x 8 "core matrices". */
constexpr int CORE = 8;
using core_matrix = uint16_t[CORE][CORE];
using core_row = core_matrix[TILE_K / CORE];

/* Copies part of matrix[rows][k] into a tile, with zeros past its edges. */
template <int CORE_ROWS>
__device__ void load_tile(core_row (&tile)[CORE_ROWS], const uint16_t *matrix, int rows, int k,
                          size_t first_row, unsigned first_k)
{
	for (int i = threadIdx.x; i < CORE_ROWS * CORE * TILE_K; i += WARPGROUP_THREADS) {
		const int row = i / TILE_K, column = i % TILE_K;
		const bool inside = first_row + row < rows && first_k + column < k;

		tile[row / CORE][column / CORE][row % CORE][column % CORE] =
			inside ? matrix[(first_row + row) * k + first_k + column] : 0;
	}
}

/* Three fields in units of 16 bytes: the address, the stride along k, the stride along rows. */
__device__ inline uint64_t describe_tile(const core_row *tile)
{
	const uint64_t address = __cvta_generic_to_shared(tile) & 0x3ffff;

	return address / 16 | sizeof(core_matrix) / 16 << 16 | sizeof(core_row) / 16 << 32;
}

/* One statement, so that the compiler cannot touch the sums while wgmma is running. */
__device__ inline void multiply_add(float (&sums)[SUMS_PER_THREAD], uint64_t a, uint64_t b)
{
	asm volatile("wgmma.fence.sync.aligned;\n"
	             "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16\n"
	             "    {%0, %1, %2, %3, %4, %5, %6, %7}, %8, %9, 1, 1, 1, 0, 0;\n"
	             "wgmma.commit_group.sync.aligned;\n"
	             "wgmma.wait_group.sync.aligned 0;"
	             : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]), "+f"(sums[4]),
	               "+f"(sums[5]), "+f"(sums[6]), "+f"(sums[7])
	             : "l"(a), "l"(b)
	             : "memory");
}

/*
 * c[m][n] = a[m][k] * transpose(b[n][k]), from FP16 to FP32.
 * Launch (ceil(n / 16), ceil(m / 64)) blocks of 128 threads.
 */
extern "C" __global__ void wgmma_f16(float *c, const uint16_t *a, const uint16_t *b, int m, int n,
                                     int k)
{
	__shared__ __align__(128) core_row a_tile[TILE_M / CORE];
	__shared__ __align__(128) core_row b_tile[TILE_N / CORE];

	const size_t first_row = size_t(blockIdx.y) * TILE_M;
	const size_t first_column = size_t(blockIdx.x) * TILE_N;
	float sums[SUMS_PER_THREAD] = {};

	for (unsigned first_k = 0; first_k < k; first_k += TILE_K) {
		load_tile(a_tile, a, m, k, first_row, first_k);
		load_tile(b_tile, b, n, k, first_column, first_k);
		/* A barrier alone does not show ordinary stores to the tensor cores. */
		asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
		__syncthreads();
		multiply_add(sums, describe_tile(a_tile), describe_tile(b_tile));
		__syncthreads();
	}

	/* A warp holds 16 rows; in each 8 x 8 part of them, a lane holds two neighbours. */
	const int warp = threadIdx.x / WARP_LANES, lane = threadIdx.x % WARP_LANES;
#pragma unroll
	for (int i = 0; i < SUMS_PER_THREAD; i++) {
		const size_t row = first_row + warp * 16 + i / 2 % 2 * CORE + lane / 4;
		const size_t column = first_column + i / 4 * CORE + lane % 4 * 2 + i % 2;

		if (row < m && column < n)
			c[row * n + column] = sums[i];
	}
}
