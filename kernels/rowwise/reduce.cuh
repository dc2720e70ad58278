#pragma once

constexpr int REDUCE_THREADS = 256;

enum class reduction { sum, max };

/*
 * Every thread of a block of REDUCE_THREADS must call, and every one gets the result.
 * It is defined in reduce.cu, so callers need relocatable device code.
 */
__device__ float reduce_block(reduction kind, float value);
