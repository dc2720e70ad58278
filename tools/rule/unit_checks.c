#include "rule/unit_checks.h"

#include "base/hash.h"

/* ptxas refuses a call of an undefined function, but PTX alone never meets ptxas. */
static void unit_check_calls(struct work *work, struct verdict *verdict)
{
	const struct job *job = work->job;
	bool assembled = true;

	for (size_t i = 0; i < job->archs.count; i++)
		assembled = assembled && job->archs.items[i].real;
	if (assembled || job->unit->flags.rdc || job->unit->flags.lto)
		return;
	work->record.flaw = gate_unresolved(work->product);
	if (work->record.flaw)
		list_add(job->config->strict ? &verdict->failures : &verdict->unchecked,
		         work->record.flaw);
}

void unit_check_as(struct work *work, const char *measured, struct verdict *verdict)
{
	const struct unit *unit = work->job->unit;

	unit_check_calls(work, verdict);
	if (unit->entries.count)
		gate_entries(work->product, &unit->entries, verdict);
	work->excused = unit->may_break_budget && !verdict->failures.count;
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
