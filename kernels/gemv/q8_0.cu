#include "../q8_0.cuh"
#include "../warp.cuh"

static_assert(Q8_0_WEIGHTS == WARP_LANES, "a lane takes one weight of each block");

/*
 * y[n] = weights[n][k] . x[k], where k is a multiple of 32.
 * A warp makes one output: launch ceil(n / R) blocks of (32, R) threads, for any R.
 */
extern "C" __global__ void gemv_q8_0(float *y, const q8_0_block *weights, const float *x, int n,
                                     int k)
{
	const int lane = threadIdx.x;
	const size_t row = size_t(blockIdx.x) * blockDim.y + threadIdx.y;
	if (row >= n)
		return;

	const int blocks = k / Q8_0_WEIGHTS;
	float sum = 0.0f;
	for (int i = 0; i < blocks; i++)
		sum += q8_0_weight(weights[row * blocks + i], lane) * x[i * Q8_0_WEIGHTS + lane];
	sum = warp_sum(sum);
	if (lane == 0)
		y[row] = sum;
}
