// The Makefile defines TILE and PADDING. Padding puts a tile's column in different banks.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int side = 4099, block_rows = 8, rounds = 20;
constexpr int exit_skipped = 77;

__global__ void transpose(float *out, const float *in)
{
	__shared__ float tile[TILE][TILE + PADDING];
	int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x;

	for (int y = threadIdx.y; y < TILE; y += block_rows)
		if (top + y < side && left + x < side)
			tile[y][x] = in[(top + y) * side + left + x];
	__syncthreads();
	for (int y = threadIdx.y; y < TILE; y += block_rows)
		if (left + y < side && top + x < side)
			out[(left + y) * side + top + x] = tile[x][y];
}

static void require(cudaError_t status)
{
	if (status == cudaSuccess)
		return;
	std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
	std::exit(EXIT_FAILURE);
}

static float milliseconds_per_launch(float *out, const float *in)
{
	const unsigned tiles = (side + TILE - 1) / TILE;
	cudaEvent_t start, end;
	float elapsed;

	require(cudaEventCreate(&start));
	require(cudaEventCreate(&end));
	// The first launch loads the kernel, and is not timed.
	for (int round = 0; round <= rounds; round++) {
		transpose<<<dim3(tiles, tiles), dim3(TILE, block_rows)>>>(out, in);
		require(cudaGetLastError());
		require(cudaEventRecord(round == 0 ? start : end));
	}
	require(cudaEventSynchronize(end));
	require(cudaEventElapsedTime(&elapsed, start, end));
	return elapsed / rounds;
}

int main()
{
	int gpus = 0;

	if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
		std::puts("there is no GPU");
		return exit_skipped;
	}

	std::vector<float> matrix(side * side), result(side * side);
	const size_t bytes = matrix.size() * sizeof(float);
	float *in, *out;

	for (size_t i = 0; i < matrix.size(); i++)
		matrix[i] = static_cast<float>(i);
	require(cudaMalloc(&in, bytes));
	require(cudaMalloc(&out, bytes));
	require(cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice));

	float time = milliseconds_per_launch(out, in);
	require(cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost));
	for (size_t i = 0; i < matrix.size(); i++) {
		if (result[i] != matrix[i % side * side + i / side]) {
			std::printf("element %zu is wrong\n", i);
			return EXIT_FAILURE;
		}
	}
	std::printf("tile %d, padding %d: %.0f GB/s\n", TILE, PADDING, 2e-6 * bytes / time);
	return 0;
}
