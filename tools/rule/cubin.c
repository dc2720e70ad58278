/* NAME.sm_NN.cubin: the machine code of one source for one arch. */
#include "compiler/nvcc.h"
#include "rule/compile.h"
#include "rule/kinds.h"
#include "steps/stages.h"

const struct rule cubin_rule = {
	.name = "cubin",
	.verb = "CUBIN",
	.variable = "KERNELS_CUBIN",
	.extension = ".cubin",
	.phase = "-cubin",
	.failure = "did not compile",
	.compiles = true,
	.image = true,
	.one_arch = true,
	.per_arch = true,
	.for_ptx = &assembled_cubin_rule,
	.command = nvcc_compile_command,
	.key = compile_key,
	.run = compile_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
	.leader = share_leader,
};
