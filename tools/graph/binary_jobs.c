#include "graph/binary_jobs.h"

#include "base/hash.h"
#include "base/path.h"
#include "graph/module.h"
#include "graph/siblings.h"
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

		list_extend(&words, &binary->deps.sources);
		declaration->sources = sources_expand_after(
			&plan->sources, concat(binary->subject, ".sources", NULL), &words, &needs);
		if (declaration->is_source)
			list_add_new(&declaration->sources, binary->subject);
	}
	for (size_t i = 0; i < declaration->sources.count; i++)
		members_add_source(plan, binary, declaration->sources.items[i]);
}

static void archs_add_all(struct archs *all, const struct archs *more)
{
	for (size_t i = 0; i < more->count; i++)
		archs_add(all, more->items[i]);
}

/* sm_90a takes in sm_90 objects; a plain link beside it would lack the sm_90a ones. */
static struct archs device_link_archs(const struct binary *binary)
{
	struct archs all = {0}, linked = {0};

	archs_add_all(&all, &binary->device.archs);
	for (size_t i = 0; i < binary->sibling_count; i++)
		if (sibling_is_relocatable(&binary->siblings[i]))
			archs_add_all(&all, &binary->siblings[i].binary->device.archs);
	for (size_t i = 0; i < all.count; i++) {
		struct arch arch = all.items[i];

		arch.real &= !(i + 1 < all.count && all.items[i + 1].number == arch.number &&
		               all.items[i + 1].real);
		if (arch.real || arch.ptx)
			archs_add(&linked, arch);
	}
	return linked;
}

static struct job *binary_job(struct plan *plan, struct binary *binary, enum job_kind kind,
                              const char *file)
{
	struct job *job = job_new(plan, kind, file, NULL);

	job->name = binary->name;
	job->binary = binary;
	job->listed = !layout_is_private(file) && kind != JOB_TEST;
	job->dormant = binary->dormant;
	return job_enter(plan, job);
}

static void note_relocatable_members(struct binary *binary)
{
	for (size_t i = 0; binary->device.linked && i < binary->members.count; i++) {
		struct job *member = binary->members.items[i];

		if (!member->skip)
			archs_add_all(&binary->device.archs, &member->archs);
		if (binary->device.open && member->kind == JOB_OBJECT &&
		    unit_has_budget(member->unit))
			jobs_add(&binary->device.open_budgets, member);
	}
}

static bool may_hold_device_code(const struct job *member)
{
	return member->kind == JOB_OBJECT || member->kind == JOB_FOREIGN;
}

static bool has_member_of(const struct binary *binary, enum job_kind kind)
{
	for (size_t i = 0; i < binary->members.count; i++)
		if (binary->members.items[i]->kind == kind)
			return true;
	return false;
}

/* Host code alone may still call into an outside archive of relocatable code, as cuFFT's. */
static bool links_only_outside_code(const struct binary *binary)
{
	return binary->device.linked &&
	       (binary->device.archives.count || has_member_of(binary, JOB_FOREIGN)) &&
	       !has_member_of(binary, JOB_OBJECT);
}

/* An archive holds a device link only for its own code, and not if it is open. */
static bool archive_is_closed(const struct binary *binary)
{
	return binary->device.archs.count && !binary->device.open;
}

/* nvlink leaves out whatever an earlier device link has seen, such as the device runtime. */
static struct job *open_archive_of(struct plan *plan, struct binary *library, bool dormant)
{
	if (!library->jobs.open_archive) {
		const char *file = concat("lib", library->name, ".a", NULL);

		library->jobs.open_archive = binary_job(plan, library, JOB_OPEN_ARCHIVE,
		                                        layout_object(library->folder, file));
		library->jobs.open_archive->dormant = true;
		for (size_t i = 0; i < library->members.count; i++)
			job_depend(library->jobs.open_archive, library->members.items[i]);
	}
	library->jobs.open_archive->dormant &= dormant;
	return library->jobs.open_archive;
}

/* The job whose output the user links. */
static struct job *sibling_job(struct plan *plan, const struct binary *user,
                               const struct sibling *sibling)
{
	struct binary *library = sibling->binary;

	if (sibling->as_archive)
		return archive_is_closed(library) ? open_archive_of(plan, library, user->dormant)
		                                  : library->jobs.archive;
	/* The loader looks for the soname, so that link must be there too. */
	return library->jobs.soname_link ? library->jobs.soname_link : library->jobs.shared;
}

static void add_device_link(struct plan *plan, struct binary *binary)
{
	const bool *forms = binary->declaration->forms;
	struct archs archs = device_link_archs(binary);

	if (!archs.count || (forms[JOB_STATIC] && !forms[JOB_SHARED] && !archive_is_closed(binary)))
		return;

	struct jobs archives = {0};
	for (size_t i = 0; i < binary->sibling_count; i++)
		if (sibling_is_relocatable(&binary->siblings[i]))
			jobs_add(&archives, sibling_job(plan, binary, &binary->siblings[i]));

	const char *file = concat(path_base(binary->name), "-dlink.o", NULL);
	struct job *job =
		binary_job(plan, binary, JOB_DEVICE_LINK, layout_object(binary->folder, file));
	job->archs = archs;
	/* nvcc wants an object to link, and passes over one without device code. */
	bool any_object = links_only_outside_code(binary);
	for (size_t i = 0; binary->device.linked && i < binary->members.count; i++)
		if (any_object || may_hold_device_code(binary->members.items[i]))
			job_depend(job, binary->members.items[i]);
	for (size_t i = 0; i < archives.count; i++)
		job_depend(job, archives.items[i]);
	binary->jobs.device_link = job;
}

static struct job *link_add(struct plan *plan, struct binary *binary, enum job_kind kind,
                            const char *file)
{
	struct job *job = binary_job(plan, binary, kind, file);

	for (size_t i = 0; i < binary->members.count; i++)
		job_depend(job, binary->members.items[i]);
	if (binary->jobs.device_link && (kind != JOB_STATIC || archive_is_closed(binary)))
		job_depend(job, binary->jobs.device_link);
	/* The device link waits for each of its objects to register, so no .so may stand in for
	 * one. */
	for (size_t i = 0; kind != JOB_STATIC && i < binary->sibling_count; i++)
		if (sibling_is_relocatable(&binary->siblings[i]))
			job_depend(job, sibling_job(plan, binary, &binary->siblings[i]));
	for (size_t i = 0; kind != JOB_STATIC && i < binary->sibling_count; i++)
		if (binary->siblings[i].linked && !sibling_is_relocatable(&binary->siblings[i]))
			job_depend(job, sibling_job(plan, binary, &binary->siblings[i]));
	return job;
}

void links_add(struct plan *plan, struct binary *binary)
{
	const bool *forms = binary->declaration->forms;
	const char *base = concat("lib", binary->name, NULL);

	if (binary->test.script) {
		binary->jobs.program = job_new(plan, JOB_TEST, binary->name, NULL);
		binary->jobs.program->path = source_locate(plan->config.request, binary->subject);
		binary->jobs.program->binary = binary;
		return;
	}
	note_relocatable_members(binary);
	if (links_only_outside_code(binary)) {
		choice_make(&plan->choice);
		archs_add_all(&binary->device.archs, &plan->choice.archs);
	}
	add_device_link(plan, binary);
	if (forms[JOB_STATIC])
		binary->jobs.archive = link_add(plan, binary, JOB_STATIC, concat(base, ".a", NULL));
	/* A recipe cannot see whether any sibling wants it. */
	if (forms[JOB_STATIC] && plan->focus && archive_is_closed(binary))
		open_archive_of(plan, binary, false);
	if (forms[JOB_SHARED])
		binary->jobs.shared = link_add(plan, binary, JOB_SHARED, concat(base, ".so", NULL));
	if (forms[JOB_SHARED] && !equal(binary->soname, binary->jobs.shared->file)) {
		binary->jobs.soname_link = binary_job(plan, binary, JOB_SONAME, binary->soname);
		job_depend(binary->jobs.soname_link, binary->jobs.shared);
	}
	if (forms[JOB_MODULE])
		link_add(plan, binary, JOB_MODULE, module_file(binary));
	if (forms[JOB_PROGRAM] || forms[JOB_TEST])
		binary->jobs.program = link_add(
			plan, binary, forms[JOB_PROGRAM] ? JOB_PROGRAM : JOB_TEST, binary->name);
}
