/* NAME.fatbin: the device code of one source for all its archs. */
#include "compiler/nvcc.h"
#include "rule/compile.h"
#include "rule/kinds.h"

const struct rule fatbin_rule = {
	.name = "fatbin",
	.verb = "FATBIN",
	.variable = "KERNELS_FATBIN",
	.extension = ".fatbin",
	.phase = "-fatbin",
	.failure = "did not compile",
	.compiles = true,
	.image = true,
	.for_ptx = &assembled_fatbin_rule,
	.command = nvcc_compile_command,
	.key = compile_key,
	.run = compile_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};
