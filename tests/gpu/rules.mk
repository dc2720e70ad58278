# make test-gpu checks each kernel against a CPU reference. Include this after kernels.mk.
# Without a GPU, each program says so and skips. They compile in a moment, so they do on every run.

gpu-tests := $(addprefix test-gpu-,mamba2 rowwise q8_0 wgmma)
gpu-build = $(patsubst %/,%,$(dir $(filter %/librowwise.a,$(KERNELS_OUTPUTS))))
gpu-program = $(gpu-build)/gpu-tests/$(@:test-gpu-%=%)
gpu-sources = $(addprefix tests/gpu/,$(@:test-gpu-%=test_%.c) check.c device.c numbers.c)
gpu-compile = mkdir -p $(dir $(gpu-program)) && $(CC) -std=c11 -O2 -Wall -Wextra -Wpedantic \
	-o $(gpu-program) $(gpu-sources) $1 -ldl -lm

# An archive leaves the runtime to its user.
gpu-runtime = $$($(MAKE) -s kernels-doctor 2>/dev/null | sed -n '/^libraries/ { s///; s/  */ -L/gp; }') \
	-lcudadevrt -lcudart_static -lstdc++ -lrt -lpthread

.PHONY: test-gpu $(gpu-tests)
test-gpu: $(gpu-tests)
$(gpu-tests): kernels

test-gpu-mamba2:
	@$(call gpu-compile,-Ikernels/mamba2 -L$(gpu-build) -lmamba2)
	@LD_LIBRARY_PATH=$(gpu-build):$$LD_LIBRARY_PATH $(gpu-program)

test-gpu-rowwise:
	@$(call gpu-compile,-Ikernels/rowwise $(gpu-build)/librowwise.a $(gpu-runtime))
	@$(gpu-program)

test-gpu-q8_0:
	@$(gpu-compile)
	@$(gpu-program) $(gpu-build)/gemv_q8_0.fatbin $(gpu-build)/gemm_q8_0.fatbin

test-gpu-wgmma:
	@$(gpu-compile)
	@$(gpu-program) $(gpu-build)/wgmma_f16.cubin
