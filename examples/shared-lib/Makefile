KERNELS_SHARED = mamba2
KERNELS_FLAGS  = $(if $(KERNELS_DEBUG),,--use_fast_math)

mamba2.sources = ../../kernels/mamba2/api.c ../../kernels/mamba2/scan.cu
mamba2.headers = ../../kernels/mamba2/mamba2.h
mamba2.version = 1.0.0
mamba2.exports = mamba2_step_fp8 mamba2_forward_fp8 mamba2_get_version mamba2_error_string
mamba2.verify  = mamba2_get_version

include ../../kernels.mk
