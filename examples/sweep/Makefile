KERNELS_PROGRAM = transpose.cu
KERNELS_TEST    = transpose.cu

transpose.cu.variants   = TILE=16,32,64 PADDING=0,1
transpose.cu.max_shared = 8K
transpose.cu.optional   = 1

include ../../kernels.mk
