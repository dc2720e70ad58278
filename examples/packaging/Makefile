KERNELS_PACKAGE = mamba2
KERNELS_SHARED  = mamba2
KERNELS_FATBIN  = ../../kernels/gemv/*.cu
KERNELS_HOOKS   = all clean install uninstall

mamba2.sources = ../../kernels/mamba2/api.c ../../kernels/mamba2/scan.cu
mamba2.headers = ../../kernels/mamba2/mamba2.h
mamba2.version = 1.0.0
mamba2.exports = mamba2_step_fp8 mamba2_forward_fp8 mamba2_get_version mamba2_error_string
mamba2.verify  = mamba2_get_version

../../kernels/gemv/%.cu.name = gemv_%

include ../../kernels.mk
