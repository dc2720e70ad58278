#include "graph/members.h"

#include "base/hash.h"
#include "base/path.h"
#include "graph/unit.h"

static char *identity_of(const struct job *job)
{
	return concat(hash_name(job->rule->identity(job)), job->unit->path, NULL);
}

struct job *members_offer(struct plan *plan, struct job *job)
{
	const struct binary *binary = job->binary;

	/* Each archive's device link registers its objects, and a program may hold both. */
	if (!job_runs_tools(job) || plan->notices.errors.count ||
	    (binary && binary->declaration->forms[JOB_STATIC] && job->unit->flags.rdc))
		return NULL;

	/* Most sources are compiled once, and never need their command worked out here. */
	const char *key = concat(job->unit->source, job->unit->variant.suffix, NULL);
	struct job *first = map_get(&plan->first_objects, key);
	if (!first) {
		map_put(&plan->first_objects, key, job);
		return NULL;
	}
	if (map_mark(&plan->objects_by_identity, first->file))
		map_put(&plan->objects_by_identity, identity_of(first), first);

	const char *identity = identity_of(job);
	struct job *twin = map_get(&plan->objects_by_identity, identity);
	if (!twin)
		map_put(&plan->objects_by_identity, identity, job);
	return twin;
}

/* Base names differ too, so that `ar x` loses no member. */
static const char *member_file(const struct unit *unit)
{
	const char *below = path_below(unit->source, working_folder());

	return layout_object(unit->binary->folder,
	                     format("%s%s-%.8s.o", path_stem(unit->source), unit->variant.suffix,
	                            hash_name(hash_text(0, below ? below : unit->source))));
}

enum job_kind member_kind(const struct unit *unit)
{
	static const enum job_kind kinds[] = {[LANGUAGE_CUDA] = JOB_OBJECT,
	                                      [LANGUAGE_C] = JOB_C,
	                                      [LANGUAGE_CXX] = JOB_CXX,
	                                      [LANGUAGE_OBJECT] = JOB_FOREIGN};

	return unit->assembler ? JOB_ASSEMBLER : kinds[unit->language];
}

void members_add_one(struct plan *plan, struct binary *binary, const char *source, size_t variant)
{
	struct unit *unit = unit_make(plan, source, binary, variant);

	if (unit->language > LANGUAGE_OBJECT) {
		notice(&plan->notices.errors,
		       "%s in %s.sources is not a .cu, .c, .cc, .cpp, .s, .S or .o file; take it "
		       "off the list, "
		       "or name its language with -x in its .flags",
		       source, binary->subject);
		return;
	}

	struct job *own = job_new(plan, member_kind(unit), member_file(unit), unit);
	if (!unit->absent)
		jobs_add(&binary->own_members, own);
	if (plan->skip_all)
		return;
	if (unit->flags.rdc && !binary->device.rdc && unit->language == LANGUAGE_CUDA)
		notice(&plan->notices.errors,
		       "%s is compiled with -rdc, and %s has no device link; set %s.rdc = 1",
		       source, binary->name, binary->subject);

	struct job *member = members_offer(plan, own);
	if (!member)
		member = job_enter(plan, own);
	member->dormant &= binary->dormant;
	if (!unit->absent)
		jobs_add(&binary->members, member);
}

static void members_add_source(struct plan *plan, struct binary *binary, const char *source)
{
	size_t count = unit_variant_count(plan, source, binary);

	if (count * variants_count(binary->declaration->variants) > MOST_VARIANTS) {
		notice(&plan->notices.errors,
		       "%s has %zu variants for each of the %zu variants of %s, and the limit is "
		       "%d in all; drop some values",
		       source, count, variants_count(binary->declaration->variants),
		       binary->subject, MOST_VARIANTS);
		list_add(&plan->sources.names, source);
		return;
	}
	for (size_t i = 0; i < count; i++)
		members_add_one(plan, binary, source, i);
}

void members_add(struct plan *plan, struct binary *binary)
{
	struct declaration *declaration = binary->declaration;

	if (!declaration->sources.count) {
		struct list words = setting_sum(&declaration->layers, KEY_SOURCES);
		struct list needs = setting_sum(&declaration->layers, KEY_NEEDS);

		list_extend(&words, &binary->outside.sources);
		declaration->sources = sources_expand_after(
			&plan->sources, concat(binary->subject, ".sources", NULL), &words, &needs);
		if (declaration->is_source)
			list_add_new(&declaration->sources, binary->subject);
	}
	for (size_t i = 0; i < declaration->sources.count; i++)
		members_add_source(plan, binary, declaration->sources.items[i]);
}
