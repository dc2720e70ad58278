// Kernels of known lengths, as a program and as a library. The variant WRONG skips its work.
#include <cstdio>
#include <cstring>

#ifndef LENGTH
#define LENGTH 100000
#endif

__global__ void spin(long long cycles, int *done)
{
	for (long long start = clock64(); clock64() - start < cycles;)
		;
	if (done)
		*done = 1;
}

// From 5 us to 5 ms at 2 GHz. Each has its own grid, which tells them apart.
static void launch_each(cudaStream_t stream, unsigned grid)
{
	for (long long cycles = 10000; cycles <= 10000000; cycles *= 10)
		spin<<<grid++, 128, 0, stream>>>(cycles, nullptr);
}

static bool passes_check()
{
	int *done, result = 0;

	cudaMalloc(&done, sizeof(*done));
	cudaMemset(done, 0, sizeof(*done));
	for (int i = 0; i < 20; i++)
#ifdef WRONG
		spin<<<1, 32>>>(0, nullptr);
#else
		spin<<<1, 32>>>(LENGTH, done);
#endif
	cudaMemcpy(&result, done, sizeof(result), cudaMemcpyDeviceToHost);
	return result;
}

extern "C" int run(const char *what)
{
	cudaStream_t stream;
	cudaGraph_t graph;
	cudaGraphExec_t ready;

	cudaStreamCreate(&stream);
	if (std::strcmp(what, "plain") == 0) {
		for (int i = 0; i < 20; i++)
			launch_each(stream, 101);
	} else if (std::strcmp(what, "graph") == 0) {
		cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
		launch_each(stream, 111);
		cudaStreamEndCapture(stream, &graph);
		cudaGraphInstantiate(&ready, graph, 0);
		for (int i = 0; i < 20; i++)
			cudaGraphLaunch(ready, stream);
	} else if (std::strcmp(what, "million") == 0) {
		for (int i = 0; i < 1000000; i++)
			spin<<<1, 32, 0, stream>>>(0, nullptr);
	} else if (std::strcmp(what, "waits") == 0) {
		for (int i = 0; i < 20000; i++) {
			spin<<<1, 32, 0, stream>>>(0, nullptr);
			cudaStreamSynchronize(stream);
		}
	} else if (!passes_check()) {
		std::puts("the result is wrong");
		return 1;
	}
	return cudaDeviceSynchronize() != cudaSuccess;
}

int main(int argc, char **argv)
{
	return run(argc > 1 ? argv[1] : "");
}
