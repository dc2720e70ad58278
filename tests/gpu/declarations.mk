# Each program checks kernels against a CPU reference. Without a GPU, it says so and skips.

KERNELS_TEST = tests/gpu/test_*.c

tests/gpu/test_%.c.sources    = tests/gpu/check.c tests/gpu/device.c tests/gpu/numbers.c
tests/gpu/test_%.c.host_flags = -std=c11 -Wall -Wextra -Wpedantic

tests/gpu/test_mamba2.c.libs  = mamba2
tests/gpu/test_rowwise.c.libs = rowwise
tests/gpu/test_q8_0.c.args    = gemv_q8_0.fatbin gemm_q8_0.fatbin
tests/gpu/test_wgmma.c.args   = wgmma_f16.cubin
