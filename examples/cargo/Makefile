KERNELS_CUBIN = ../../kernels/gemv/*.cu ../../kernels/gemm/*.cu planned/attention.cu
KERNELS_FLAGS = --ftz=false --prec-div=true --prec-sqrt=true

KERNELS_BINDINGS = rust

KERNELS_MISSING_NVCC ?= skip
CUDA_COMPUTE_CAP     ?= 80

../../kernels/gemv/%.cu.name = gemv_%
../../kernels/gemm/%.cu.name = gemm_%
planned/%.cu.if_present      = 1

include kernels.mk
