include kernels.mk
