# Launches through the bindings from each language, on the first GPU, and compares the results.
# `make check TIME=time` also times a launch against a bare call of the driver, or Triton's.

KERNELS_FATBIN   = checks.cu ../../../kernels/gemv/q8_0.cu
KERNELS_BINDINGS = c rust python
KERNELS_PROGRAM  = launch.c
BUILD_DIR       ?= ../../../build/launch

../../../kernels/gemv/q8_0.cu.name = gemv_q8_0

launch.c.sources = $(BUILD_DIR)/kernels_bindings.c
launch.c.flags   = -I$(BUILD_DIR)
launch.c.libs    = cuda

include ../../../kernels.mk

$(BUILD_DIR)/launch-rust: launch.rs $(BUILD_DIR)/kernels_bindings.rs
	KERNELS_DIR=$(abspath $(BUILD_DIR)) rustc --edition 2021 -O -D warnings $(RUSTFLAGS) $< -o $@

# needs TEST, REASON: the start of a recipe, which ends there unless the shell's TEST passes.
needs = @$1 >/dev/null 2>&1 || { echo '$@ is skipped: $2'; exit; };

.PHONY: check check-c check-rust check-python
check: check-c check-rust check-python

check-c: $(BUILD_DIR)/launch
	$< $(TIME)

check-rust: $(if $(shell command -v rustc),$(BUILD_DIR)/launch-rust)
	$(call needs,command -v rustc,rustc is not installed) $(BUILD_DIR)/launch-rust $(TIME)

check-python: $(BUILD_DIR)/kernels_bindings.py
	$(call needs,python3 -c 'import cupy; import torch',it needs torch and CuPy) \
		PYTHONPATH=$(BUILD_DIR) python3 -B launch.py $(TIME)
