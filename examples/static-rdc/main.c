#include <layer.h>
#include <stdio.h>

enum { BF16_ONE = 0x3f80, BF16_HALF = 0x3f00 };

int main(void)
{
	/* x[1][2], weights[2][2], y[1][2]. Both outputs score 1, so each gets a half. */
	uint16_t host[8] = {BF16_ONE, BF16_ONE, BF16_ONE, 0, 0, BF16_ONE}, *device;
	char versions[80];

	layer_versions(versions, sizeof(versions));
	puts(versions);
	if (cudaMalloc((void **)&device, sizeof(host)) != cudaSuccess) {
		puts("no GPU, so the layer was not run");
		return 0;
	}
	cudaMemcpy(device, host, sizeof(host), cudaMemcpyHostToDevice);

	const char *problem = layer_forward(device + 6, device, device + 2, 1, 2, 2, NULL);
	if (problem) {
		fprintf(stderr, "%s\n", problem);
		return 1;
	}
	cudaMemcpy(host, device, sizeof(host), cudaMemcpyDeviceToHost);
	printf("y = %#x %#x, and a half is %#x\n", host[6], host[7], BF16_HALF);
	return host[6] != BF16_HALF || host[7] != BF16_HALF;
}
