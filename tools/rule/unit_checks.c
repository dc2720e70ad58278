#include "rule/unit_checks.h"

#include "base/hash.h"

bool unit_has_budget(const struct unit *unit)
{
	const struct budget *budget = &unit->budget;

	return budget->regs != NO_LIMIT || budget->stack != NO_LIMIT ||
	       budget->shared != NO_LIMIT || budget->spills != NO_LIMIT;
}

void unit_check_as(struct work *work, const char *measured, struct verdict *verdict)
{
	const struct unit *unit = work->job->unit;

	if (unit->entries.count)
		gate_entries(work->product, &unit->entries, verdict);
	if (unit_has_budget(unit) && !unit_is_linked_later(unit))
		gate_budget(measured, &unit->budget, NULL, verdict);
}

void unit_check(struct work *work, struct verdict *verdict)
{
	unit_check_as(work, work->product, verdict);
}

uint64_t unit_checks_key(const struct job *job)
{
	const struct unit *unit = job->unit;

	return hash_list(
		unit_is_linked_later(unit) ? 0 : hash_bytes(0, &unit->budget, sizeof(unit->budget)),
		&unit->entries);
}
