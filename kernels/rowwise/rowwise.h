/*
 * BF16 operations on each row of a dense, row-major matrix in device memory, summed in FP32.
 *
 * `y` may be `x`. A call queues its work on `stream`, a cudaStream_t or NULL, and returns a
 * cudaError_t: 0, or cudaErrorInvalidValue (1) for a NULL pointer or a size below 1, or the
 * launch's own error.
 */
#ifndef ROWWISE_H
#define ROWWISE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* y = x / sqrt(mean(x * x) + epsilon) * weight, with a weight for each column. epsilon >= 0. */
int rowwise_rmsnorm_bf16(uint16_t *y, const uint16_t *x, const uint16_t *weight, int rows,
                         int columns, float epsilon, void *stream);

/* y = exp(x) / sum(exp(x)). Minus infinity masks an element; a row of only those gives NaN. */
int rowwise_softmax_bf16(uint16_t *y, const uint16_t *x, int rows, int columns, void *stream);

#ifdef __cplusplus
}
#endif

#endif
