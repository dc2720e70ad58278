#pragma once

constexpr int WARP_LANES = 32;
constexpr unsigned WARP_ALL_LANES = 0xffffffff;

/* Every lane must call, and every lane gets the sum. */
__device__ inline float warp_sum(float value)
{
	for (int distance = WARP_LANES / 2; distance > 0; distance /= 2)
		value += __shfl_xor_sync(WARP_ALL_LANES, value, distance);
	return value;
}
