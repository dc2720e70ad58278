# Each program checks kernels against a CPU reference. Without a GPU, it says so and skips.

KERNELS_TEST     = tests/gpu/test_*.c
KERNELS_BINDINGS = c
BUILD_DIR       ?= build

tests/gpu/test_%.c.sources    = $(addprefix tests/gpu/,check.c device.c numbers.c) \
                                $(BUILD_DIR)/kernels_bindings.c
tests/gpu/test_%.c.flags      = -I$(BUILD_DIR)
tests/gpu/test_%.c.host_flags = -std=c11 -Wall -Wextra -Wpedantic
tests/gpu/test_%.c.cudart     = static

tests/gpu/test_mamba2.c.libs  = mamba2
tests/gpu/test_rowwise.c.libs = rowwise
