/* The object of a CUDA source: NAME.o, or a member of a binary. */
#include "compiler/nvcc.h"
#include "rule/compile.h"
#include "rule/kinds.h"

const struct rule object_rule = {
	.name = "object",
	.verb = "NVCC",
	.variable = "KERNELS_OBJECT",
	.extension = ".o",
	.phase = "-c",
	.failure = "did not compile",
	.compiles = true,
	.command = nvcc_compile_command,
	.key = compile_key,
	.identity = compile_identity,
	.run = compile_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};
