/* A kernel for each thing that only a real driver can show of a launch. */
#include <cooperative_groups.h>
#include <cuda_bf16.h>

struct Affine {
	bool negate;
	double scale;
	const float *offsets;
	short count;
};

extern "C" __global__ void affine(__nv_bfloat16 *y, Affine by, __nv_bfloat16 x)
{
	const float value = by.scale * float(x) + by.offsets[threadIdx.x % by.count];

	y[threadIdx.x] = by.negate ? -value : value;
}

/* Counts down from n - 1, through n ints of dynamic shared memory. */
extern "C" __global__ void count_down(int *out, int n)
{
	extern __shared__ int staged[];

	for (int i = threadIdx.x; i < n; i += blockDim.x)
		staged[i] = i;
	__syncthreads();
	for (int i = threadIdx.x; i < n; i += blockDim.x)
		out[i] = staged[n - 1 - i];
}

/* A hundred times the size of the block's cluster, plus its rank in that. */
extern "C" __global__ void cluster_ranks(int *out)
{
#if __CUDA_ARCH__ >= 900
	const auto cluster = cooperative_groups::this_cluster();

	out[blockIdx.x] = 100 * cluster.num_blocks() + cluster.block_rank();
#endif
}

namespace
{

/* Every block sees what the last one wrote. It has a private name, too. */
__global__ void meet(int *out)
{
	if (blockIdx.x == gridDim.x - 1)
		out[gridDim.x] = 7;
	cooperative_groups::this_grid().sync();
	out[blockIdx.x] = out[gridDim.x];
}

} // namespace

void *keep_meet = (void *)meet;

extern "C" __global__ void empty(const float *x, float *y, int n)
{
}
