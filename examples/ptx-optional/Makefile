KERNELS_PTX     = ../../kernels/gem[mv]/*.cu ../../kernels/hopper/*.cu
KERNELS_ARCH    = sm_75
KERNELS_EMBED   = c
KERNELS_PROGRAM = main.c
BUILD_DIR       = build

main.c.sources = $(BUILD_DIR)/kernels_embed.c
main.c.flags   = -I$(BUILD_DIR)

../../kernels/gemv/%.cu.name       = gemv_%
../../kernels/gemm/%.cu.name       = gemm_%
../../kernels/hopper/%.cu.arch     = sm_90a
../../kernels/hopper/%.cu.optional = 1

include ../../kernels.mk
