/* The object of a C, C++ or assembly source, or one that was made elsewhere, as a member of a
 * binary. */
#include "base/file.h"
#include "compiler/host.h"
#include "rule/compile.h"
#include "rule/kinds.h"

#define HOST_OBJECT_RULE(its_verb)                                                                 \
	{                                                                                          \
		.name = "object", .verb = (its_verb), .phase = "-c", .failure = "did not compile", \
		.compiles = true, .by_host = true, .command = host_compile_command,                \
		.key = compile_key, .identity = compile_identity, .run = compile_run,              \
	}

const struct rule c_rule = HOST_OBJECT_RULE("CC"), cxx_rule = HOST_OBJECT_RULE("CXX"),
		  assembler_rule = HOST_OBJECT_RULE("AS");

/* The copy has a name of its own in the archive, and keeps its time if the object is remade alike.
 */
static enum result foreign_run(struct work *work)
{
	const struct job *job = work->job;
	struct list read = {&job->unit->path, 1};

	if (!stat_cached(job->unit->path)->size) {
		work->advice = "it is missing or empty; correct the rule that makes it";
		return RESULT_BROKEN;
	}
	if (!file_copy(job->unit->path, work->product))
		return work_cannot_write(work, work->product);
	return work_record_inputs(work, NULL, &read, RESULT_MADE);
}

const struct rule foreign_rule = {
	.verb = "OBJECT", .failure = "cannot be linked", .run = foreign_run};
