/* NAME.ptx: one source as PTX, for its lowest arch. */
#include "base/file.h"
#include "base/hash.h"
#include "compiler/nvcc.h"
#include "rule/compile.h"
#include "rule/kinds.h"
#include "steps/stages.h"

/* An optional kernel must also pass ptxas: see compile_run. */
static uint64_t ptx_key(const struct job *job, uint64_t key)
{
	return compile_key(job, hash_number(key, job->unit->optional));
}

/* PTX has no registers or stack yet, so they are measured on what ptxas makes of it. */
static void ptx_check(struct work *work, struct verdict *verdict)
{
	const char *cubin = work_file(work, "trial.cubin");
	bool assembled = unit_has_budget(work->job->unit) &&
	                 (file_exists(cubin) || compile_assemble_ptx(work, cubin) == RESULT_MADE);

	unit_check_as(work, assembled ? cubin : work->product, verdict);
}

const struct rule ptx_rule = {
	.name = "ptx",
	.verb = "PTX",
	.variable = "KERNELS_PTX",
	.extension = ".ptx",
	.phase = "-ptx",
	.placeholder = PTX_PLACEHOLDER,
	.failure = "did not compile",
	.compiles = true,
	.image = true,
	.one_arch = true,
	.command = nvcc_compile_command,
	.key = ptx_key,
	.run = compile_run,
	.check = ptx_check,
	.checks_key = unit_checks_key,
	.leader = share_leader,
};
