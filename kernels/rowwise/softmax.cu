#include "reduce.cuh"
#include "rowwise.h"

#include <cuda_bf16.h>

/* One block for each row. */
extern "C" __global__ void softmax_bf16(nv_bfloat16 *y, const nv_bfloat16 *x, unsigned columns)
{
	x += size_t(blockIdx.x) * columns;
	y += size_t(blockIdx.x) * columns;

	/* Taking the row's largest from each element keeps expf from overflowing. */
	float largest = -INFINITY;
	for (unsigned i = threadIdx.x; i < columns; i += REDUCE_THREADS)
		largest = fmaxf(largest, float(x[i]));
	largest = reduce_block(reduction::max, largest);

	float total = 0.0f;
	for (unsigned i = threadIdx.x; i < columns; i += REDUCE_THREADS)
		total += expf(float(x[i]) - largest);
	const float scale = 1.0f / reduce_block(reduction::sum, total);

	for (unsigned i = threadIdx.x; i < columns; i += REDUCE_THREADS)
		y[i] = expf(float(x[i]) - largest) * scale;
}

int rowwise_softmax_bf16(uint16_t *y, const uint16_t *x, int rows, int columns, void *stream)
{
	if (!y || !x || rows < 1 || columns < 1)
		return cudaErrorInvalidValue;
	softmax_bf16<<<rows, REDUCE_THREADS, 0, cudaStream_t(stream)>>>(
		(nv_bfloat16 *)y, (const nv_bfloat16 *)x, columns);
	return cudaGetLastError();
}
