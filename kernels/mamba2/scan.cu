#include "../warp.cuh"
#include "scan.h"

#include <cuda_fp8.h>

constexpr int WARPS_PER_BLOCK = 4;
constexpr int STATES_PER_LANE = MAMBA2_MAX_STATE_DIM / WARP_LANES;

__device__ inline float dequantize(uint8_t bits, float scale)
{
	return __half2float(__nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)) * scale;
}

/* In this form, expf cannot overflow. */
__device__ inline float softplus(float value)
{
	return fmaxf(value, 0.0f) + log1pf(expf(-fabsf(value)));
}

/* A warp owns one row of the state, and keeps it in registers for the whole sequence. */
extern "C" __global__ void mamba2_scan_fp8(const mamba2_args args, int length)
{
	const int lane = threadIdx.x;
	const unsigned row = blockIdx.x * WARPS_PER_BLOCK + threadIdx.y;
	const int channel = row % args.head_dim;
	const int head = row / args.head_dim % args.heads;
	const int sequence = row / args.head_dim / args.heads;
	if (sequence >= args.batch)
		return;

	const int group = head / (args.heads / args.groups);
	const float rate = args.a[head];
	const float bias = args.dt_bias ? args.dt_bias[head] : 0.0f;
	const float skip = args.d ? args.d[head] : 0.0f;
	float *const saved = args.state + size_t(row) * args.state_dim;
	float state[STATES_PER_LANE];

#pragma unroll
	for (int i = 0, n = lane; i < STATES_PER_LANE; i++, n += WARP_LANES)
		state[i] = n < args.state_dim ? saved[n] : 0.0f;

#pragma unroll 1
	for (int time = 0; time < length; time++) {
		const size_t token = size_t(sequence) * length + time;
		const size_t token_head = token * args.heads + head;
		const size_t element = token_head * args.head_dim + channel;
		const uint8_t *b = args.b + (token * args.groups + group) * args.state_dim;
		const uint8_t *c = args.c + (token * args.groups + group) * args.state_dim;
		const float x = dequantize(args.x[element], args.x_scale);
		const float step = softplus(args.dt[token_head] + bias);
		const float decay = expf(step * rate);
		float y = 0.0f;

#pragma unroll
		for (int i = 0, n = lane; i < STATES_PER_LANE; i++, n += WARP_LANES) {
			if (n >= args.state_dim)
				break;
			state[i] = decay * state[i] + step * x * dequantize(b[n], args.b_scale);
			y += state[i] * dequantize(c[n], args.c_scale);
		}
		y = warp_sum(y);
		if (lane == 0)
			args.y[element] = y + skip * x;
	}

#pragma unroll
	for (int i = 0, n = lane; i < STATES_PER_LANE; i++, n += WARP_LANES)
		if (n < args.state_dim)
			saved[n] = state[i];
}

int scan_launch(const mamba2_args *args, int length, void *stream)
{
	const unsigned rows = args->batch * args->heads * args->head_dim;
	const dim3 grid((rows + WARPS_PER_BLOCK - 1) / WARPS_PER_BLOCK);
	const dim3 block(WARP_LANES, WARPS_PER_BLOCK);

	mamba2_scan_fp8<<<grid, block, 0, cudaStream_t(stream)>>>(*args, length);
	return cudaGetLastError();
}

const char *scan_error_string(int cuda_error)
{
	return cudaGetErrorString(cudaError_t(cuda_error));
}
