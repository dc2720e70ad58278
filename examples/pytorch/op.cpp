/* The project's RMSNorm kernel as the operator torch.ops.rowwise.rms_norm. */
#include <Python.h>

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "kernels/rowwise/rowwise.h"

static at::Tensor rms_norm(const at::Tensor &input, const at::Tensor &weight, double epsilon)
{
	TORCH_CHECK(input.scalar_type() == at::kBFloat16 && weight.scalar_type() == at::kBFloat16,
	            "input and weight must be bfloat16");
	TORCH_CHECK(input.device() == weight.device(), "input and weight must be on one GPU");
	TORCH_CHECK(input.dim() > 0 && weight.dim() == 1 && weight.size(0) == input.size(-1),
	            "weight must have one element for each column of input");
	TORCH_CHECK(input.numel() <= INT_MAX, "input must have fewer than 2**31 elements");

	const c10::cuda::CUDAGuard guard(input.device());
	const at::Tensor x = input.contiguous(), w = weight.contiguous();
	at::Tensor y = x.new_empty(x.sizes());

	if (x.numel() > 0)
		C10_CUDA_CHECK(cudaError_t(rowwise_rmsnorm_bf16(
			(uint16_t *)y.data_ptr(), (const uint16_t *)x.data_ptr(),
			(const uint16_t *)w.data_ptr(), x.numel() / w.numel(), w.numel(), epsilon,
			c10::cuda::getCurrentCUDAStream())));
	return y;
}

TORCH_LIBRARY(rowwise, library)
{
	library.def("rms_norm(Tensor input, Tensor weight, float epsilon) -> Tensor");
	library.impl("rms_norm", c10::kCUDA, rms_norm);
}

/* The module is empty. Importing it is what registers the operator. */
PyMODINIT_FUNC PyInit__C(void)
{
	static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};

	return PyModule_Create(&module);
}
