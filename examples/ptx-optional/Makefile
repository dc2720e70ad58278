KERNELS_PTX   = ../../kernels/gem[mv]/*.cu ../../kernels/hopper/*.cu
KERNELS_ARCH  = sm_75
KERNELS_EMBED = c

../../kernels/gemv/%.cu.name       = gemv_%
../../kernels/gemm/%.cu.name       = gemm_%
../../kernels/hopper/%.cu.arch     = sm_90a
../../kernels/hopper/%.cu.optional = 1

include ../../kernels.mk

build/main: main.c build/kernels_embed.c build/kernels_embed.h
	$(CC) $(CFLAGS) -Ibuild $(filter %.c,$^) -ldl -o $@

clean:
	rm -f build/main
