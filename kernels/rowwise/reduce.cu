#include "../warp.cuh"
#include "reduce.cuh"

constexpr int REDUCE_WARPS = REDUCE_THREADS / WARP_LANES;

__device__ inline float reduce_pair(reduction kind, float left, float right)
{
	return kind == reduction::sum ? left + right : fmaxf(left, right);
}

__device__ float reduce_block(reduction kind, float value)
{
	__shared__ float of_warp[REDUCE_WARPS];

	for (int distance = WARP_LANES / 2; distance > 0; distance /= 2)
		value = reduce_pair(kind, value, __shfl_xor_sync(WARP_ALL_LANES, value, distance));
	if (threadIdx.x % WARP_LANES == 0)
		of_warp[threadIdx.x / WARP_LANES] = value;
	__syncthreads();

	value = of_warp[0];
	for (int warp = 1; warp < REDUCE_WARPS; warp++)
		value = reduce_pair(kind, value, of_warp[warp]);
	/* The next call overwrites of_warp. */
	__syncthreads();
	return value;
}
