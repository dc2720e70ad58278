# The project's own kernels. Paths are from the repository's root.

KERNELS_SHARED = mamba2
KERNELS_STATIC = rowwise
KERNELS_FATBIN = kernels/gemv/*.cu kernels/gemm/*.cu
KERNELS_CUBIN  = kernels/hopper/*.cu

mamba2.sources = kernels/mamba2/api.c kernels/mamba2/scan.cu
mamba2.headers = kernels/mamba2/mamba2.h
mamba2.version = 1.0.0
mamba2.exports = mamba2_step_fp8 mamba2_forward_fp8 mamba2_get_version mamba2_error_string
mamba2.verify  = mamba2_get_version
mamba2.entries = mamba2_scan_fp8

mamba2.public_flags = -Ikernels/mamba2

rowwise.sources = kernels/rowwise/*.cu
rowwise.headers = kernels/rowwise/rowwise.h
rowwise.version = 1.0.0
rowwise.rdc     = 1
rowwise.exports = rowwise_rmsnorm_bf16 rowwise_softmax_bf16
rowwise.entries = rmsnorm_bf16 softmax_bf16

rowwise.public_flags = -Ikernels/rowwise

kernels/gemv/%.cu.name       = gemv_%
kernels/gemm/%.cu.name       = gemm_%
kernels/gemv/q8_0.cu.entries = gemv_q8_0
kernels/gemm/q8_0.cu.entries = gemm_q8_0

kernels/hopper/%.cu.min_arch        = sm_90a
kernels/hopper/%.cu.optional        = 1
kernels/hopper/wgmma_f16.cu.entries = wgmma_f16
