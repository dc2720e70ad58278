/* The object of a C++ source, as a member of a binary. */
#include "compiler/host.h"
#include "rule/compile.h"
#include "rule/identity.h"
#include "rule/kinds.h"

const struct rule cxx_rule = {
	.name = "object",
	.verb = "CXX",
	.phase = "-c",
	.failure = "did not compile",
	.compiles = true,
	.by_host = true,
	.command = host_compile_command,
	.key = compile_key,
	.identity = compile_identity,
	.run = compile_run,
};
