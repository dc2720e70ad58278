#include <cublas_v2.h>
#include <cudnn.h>
#include <stdio.h>

#include "layer.h"
#include "layer_version.h"

void layer_versions(char *text, size_t size)
{
	int cublas = 0;

	cublasGetProperty(MAJOR_VERSION, &cublas);
	snprintf(text, size, "layer %s, cuBLAS %d, cuDNN %zu", LAYER_VERSION, cublas,
	         cudnnGetVersion());
}
