/* The object of a C or C++ source, as a member of a binary. */
#include "compiler/host.h"
#include "rule/compile.h"
#include "rule/kinds.h"

#define HOST_OBJECT_RULE(its_verb)                                                                 \
	{                                                                                          \
		.name = "object", .verb = (its_verb), .phase = "-c", .failure = "did not compile", \
		.compiles = true, .by_host = true, .command = host_compile_command,                \
		.key = compile_key, .identity = compile_identity, .run = compile_run,              \
	}

const struct rule c_rule = HOST_OBJECT_RULE("CC"), cxx_rule = HOST_OBJECT_RULE("CXX");
