#pragma once

#include <cuda_fp16.h>
#include <stdint.h>

constexpr int Q8_0_WEIGHTS = 32;

/* GGUF's Q8_0: 32 consecutive weights of a row, each of them scale * quants[i]. */
struct q8_0_block {
	half scale;
	int8_t quants[Q8_0_WEIGHTS];
};
static_assert(sizeof(q8_0_block) == 34, "Q8_0 blocks are packed");

__device__ inline float q8_0_weight(const q8_0_block &block, int index)
{
	return __half2float(block.scale) * block.quants[index];
}
