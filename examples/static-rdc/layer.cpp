#include "layer.h"

#include <cublas_v2.h>

#include "rowwise.h"

const char *layer_forward(uint16_t *y, const uint16_t *x, const uint16_t *weights, int rows,
                          int inputs, int outputs, cudaStream_t stream)
{
	static thread_local cublasHandle_t handle;
	const float one = 1, zero = 0;

	cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle);
	if (status == CUBLAS_STATUS_SUCCESS)
		status = cublasSetStream(handle, stream);
	/* cuBLAS is column-major, so it is asked for the transpose of y. */
	if (status == CUBLAS_STATUS_SUCCESS)
		status =
			cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &one,
		                     weights, CUDA_R_16BF, inputs, x, CUDA_R_16BF, inputs, &zero, y,
		                     CUDA_R_16BF, outputs, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
	if (status != CUBLAS_STATUS_SUCCESS)
		return cublasGetStatusString(status);

	const auto error = cudaError_t(rowwise_softmax_bf16(y, y, rows, outputs, stream));
	return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
