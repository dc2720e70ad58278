#include "reduce.cuh"
#include "rowwise.h"

#include <cuda_bf16.h>

/* One block for each row. */
extern "C" __global__ void rmsnorm_bf16(nv_bfloat16 *y, const nv_bfloat16 *x,
                                        const nv_bfloat16 *weight, unsigned columns, float epsilon)
{
	x += size_t(blockIdx.x) * columns;
	y += size_t(blockIdx.x) * columns;

	float squares = 0.0f;
	for (unsigned i = threadIdx.x; i < columns; i += REDUCE_THREADS)
		squares += float(x[i]) * float(x[i]);
	const float scale = rsqrtf(reduce_block(reduction::sum, squares) / columns + epsilon);

	for (unsigned i = threadIdx.x; i < columns; i += REDUCE_THREADS)
		y[i] = float(x[i]) * scale * float(weight[i]);
}

int rowwise_rmsnorm_bf16(uint16_t *y, const uint16_t *x, const uint16_t *weight, int rows,
                         int columns, float epsilon, void *stream)
{
	if (!y || !x || !weight || rows < 1 || columns < 1 || !(epsilon >= 0.0f))
		return cudaErrorInvalidValue;
	rmsnorm_bf16<<<rows, REDUCE_THREADS, 0, cudaStream_t(stream)>>>(
		(nv_bfloat16 *)y, (const nv_bfloat16 *)x, (const nv_bfloat16 *)weight, columns,
		epsilon);
	return cudaGetLastError();
}
