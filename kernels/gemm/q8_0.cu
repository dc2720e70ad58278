#include "../q8_0.cuh"

constexpr int TILE = 16;

/*
 * y[m][n] = x[m][k] * transpose(weights[n][k]), where k is a multiple of 32.
 * Launch (ceil(n / 16), ceil(m / 16)) blocks of (16, 16) threads.
 */
extern "C" __global__ void gemm_q8_0(float *y, const q8_0_block *weights, const float *x, int m,
                                     int n, int k)
{
	/* The spare column puts each row in another bank. */
	__shared__ float x_tile[TILE][Q8_0_WEIGHTS + 1];
	__shared__ float weight_tile[TILE][Q8_0_WEIGHTS + 1];

	const size_t row = size_t(blockIdx.y) * TILE + threadIdx.y;
	const size_t column = size_t(blockIdx.x) * TILE + threadIdx.x;
	const size_t weight_row = size_t(blockIdx.x) * TILE + threadIdx.y;
	const int blocks = k / Q8_0_WEIGHTS;
	float sum = 0.0f;

	for (int block = 0; block < blocks; block++) {
		for (int i = threadIdx.x; i < Q8_0_WEIGHTS; i += TILE) {
			if (row < m)
				x_tile[threadIdx.y][i] = x[row * k + block * Q8_0_WEIGHTS + i];
			if (weight_row < n)
				weight_tile[threadIdx.y][i] =
					q8_0_weight(weights[weight_row * blocks + block], i);
		}
		__syncthreads();
		if (row < m && column < n)
			for (int i = 0; i < Q8_0_WEIGHTS; i++)
				sum += x_tile[threadIdx.y][i] * weight_tile[threadIdx.x][i];
		__syncthreads();
	}
	if (row < m && column < n)
		y[row * n + column] = sum;
}
