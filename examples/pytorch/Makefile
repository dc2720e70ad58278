KERNELS_PYTHON           = rowwise_torch._C
rowwise_torch._C.sources = op.cpp kernel.cu
rowwise_torch._C.libs    = torch
rowwise_torch._C.flags   = -U__CUDA_NO_BFLOAT16_CONVERSIONS__

include kernels.mk
