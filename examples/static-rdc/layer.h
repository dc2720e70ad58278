#ifndef LAYER_H
#define LAYER_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * y[rows][outputs] = softmax(x[rows][inputs] . weights[outputs][inputs]^T), all BF16 in device
 * memory. Queues the work on `stream`, and returns NULL, or what went wrong.
 */
const char *layer_forward(uint16_t *y, const uint16_t *x, const uint16_t *weights, int rows,
                          int inputs, int outputs, cudaStream_t stream);

/* Writes the versions of this library, cuBLAS and cuDNN. Needs no GPU. */
void layer_versions(char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
