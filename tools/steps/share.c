#include "steps/share.h"

#include "compiler/launcher.h"

/*
 * Within each of these families cicc writes the same PTX from the same text, but for the .target
 * line. Across families it does not.
 */
static bool same_family(struct arch a, struct arch b)
{
	return !a.suffix && !b.suffix && a.number / 10 == b.number / 10 &&
	       (a.number / 10 == 8 || a.number / 10 == 12);
}

static bool serves(const struct job *job, struct arch lower, struct arch arch)
{
	return job->config->share_ptx && lower.number < arch.number && same_family(lower, arch);
}

void share_add_lower_archs(const struct job *job, const char *arch_text, struct list *archs)
{
	const struct archs *declared = &job->unit->archs;
	struct arch arch;

	for (size_t i = 0; arch_parse(arch_text, &arch) && i < declared->count; i++)
		if (serves(job, declared->items[i], arch))
			list_add(archs, arch_name("", declared->items[i]));
}

/* A fatbin has every arch. Else it is the lowest cubin that would do. */
struct job *share_leader(const struct job *job)
{
	const struct jobs *siblings = &job->unit->jobs;
	struct job *leader = NULL;

	if (siblings->count < 2 || job->skip || job->extra || !job->archs.count ||
	    job->config->debug || !job->config->steps || launcher_name(job))
		return NULL;
	for (size_t i = 0; i < siblings->count; i++) {
		struct job *sibling = siblings->items[i];

		if (sibling == job || sibling->extra || !sibling->archs.count)
			continue;
		if (sibling->rule->compiles && sibling->rule->image && !sibling->rule->one_arch)
			return sibling;

		struct arch theirs = sibling->archs.items[0], ours = job->archs.items[0];
		if (!leader && sibling->rule->per_arch &&
		    (serves(job, theirs, ours) || arch_compare(theirs, ours) == 0))
			leader = sibling;
	}
	return leader;
}
