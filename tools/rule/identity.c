#include "rule/identity.h"

#include <stdlib.h>

#include "base/hash.h"
#include "compiler/command.h"

uint64_t compile_identity(const struct job *job)
{
	struct unit unit = *job->unit;
	struct job anyones = *job;

	/* The seed only keeps unequal compiles of a source apart. */
	unit.seed = unit.source;
	anyones.unit = &unit;

	struct command command = job->rule->command(&anyones);
	uint64_t key = command_hash(job->kind, &command, WORDS_DECISIVE | WORD_ARCH);
	free(command.words);
	key = hash_list(hash_list(key, &unit.needs), &unit.entries);
	key = hash_bytes(key, &unit.budget, sizeof(unit.budget));
	return hash_number(key, unit.optional + 2u * unit.may_break_budget +
	                                4u * unit_is_linked_later(&unit));
}
