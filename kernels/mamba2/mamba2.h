/*
 * The Mamba-2 selective scan, with FP8 inputs and an FP32 state. For each token and head:
 *
 *   step  = softplus(dt + dt_bias)
 *   state = exp(step * a) * state + step * outer(x, b)
 *   y     = state . c + d * x
 */
#ifndef MAMBA2_H
#define MAMBA2_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* major * 10000 + minor * 100 + patch */
#define MAMBA2_VERSION 10000
#define MAMBA2_MAX_STATE_DIM 256

/* A failure of CUDA itself is returned as its cudaError_t, which is positive. */
enum mamba2_status {
	MAMBA2_OK = 0,
	MAMBA2_NULL_POINTER = -1,
	MAMBA2_BAD_SIZE = -2,
	MAMBA2_BAD_GROUPS = -3,
	MAMBA2_STATE_TOO_WIDE = -4,
	MAMBA2_TOO_MANY_ROWS = -5,
	MAMBA2_BAD_SCALE = -6,
};

/* Pointers are to dense, row-major device memory. An FP8 E4M3 byte stands for byte * scale. */
struct mamba2_args {
	int batch, heads, head_dim, state_dim;
	int groups; /* each run of heads / groups heads shares one b and one c */
	float x_scale, b_scale, c_scale;
	const uint8_t *x;     /* [batch][length][heads][head_dim] */
	const uint8_t *b;     /* [batch][length][groups][state_dim] */
	const uint8_t *c;     /* [batch][length][groups][state_dim] */
	const float *dt;      /* [batch][length][heads] */
	const float *dt_bias; /* [heads], or NULL */
	const float *a;       /* [heads]: the negative rate itself, not its logarithm */
	const float *d;       /* [heads], or NULL */
	float *state;         /* [batch][heads][head_dim][state_dim], updated in place */
	float *y;             /* [batch][length][heads][head_dim], written */
};

/* Queues `length` tokens on `stream`, a cudaStream_t or NULL, and returns without waiting. */
int mamba2_forward_fp8(const struct mamba2_args *args, int length, void *stream);

/* Queues one token. Repeated steps give the same bits as one forward call. */
int mamba2_step_fp8(const struct mamba2_args *args, void *stream);

/* The MAMBA2_VERSION of the loaded library. Needs no GPU. */
int mamba2_get_version(void);

/* Describes any status that the calls above return. Never NULL. */
const char *mamba2_error_string(int status);

#ifdef __cplusplus
}
#endif

#endif
