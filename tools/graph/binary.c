#include "graph/binary.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "check/exports.h"
#include "graph/binary_libs.h"
#include "graph/module.h"
#include "graph/unit.h"

static const char *binary_one_word(struct plan *plan, const struct layers *layers, enum key key)
{
	const struct setting *setting = setting_for(layers, key);

	if (setting && setting->words.count != 1)
		notice(&plan->notices.errors, "%s is '%s'; write one word", setting->variable,
		       setting->value);
	return setting ? setting->value : NULL;
}

static void binary_check_words(struct plan *plan, struct binary *binary, const char *cudart)
{
	struct list *errors = &plan->notices.errors;
	const char *version = binary->version;

	if (cudart && !one_of(lowered(cudart), "static shared none"))
		notice(errors, "%s.cudart is '%s'; write static, shared or none", binary->name,
		       cudart);
	if (version && (!strspn(version, "0123456789") || !make_can_hold(version, false) ||
	                strchr(version, '/'))) {
		notice(errors, "%s.version is '%s'; write numbers, as in 1.2.0", binary->name,
		       version);
		binary->version = NULL;
	}
	for (size_t i = 0; i < binary->exports.count; i++)
		if (export_problem(binary->exports.items[i]))
			notice(errors, "%s.exports has '%s'; %s", binary->name,
			       binary->exports.items[i], export_problem(binary->exports.items[i]));
	if (binary->verify && binary->exports.count &&
	    !exports_hold(&binary->exports, binary->verify))
		notice(errors, "%s.verify calls %s, which %s.exports hides; add it there",
		       binary->name, binary->verify, binary->name);
}

static void binary_read_settings(struct plan *plan, struct binary *binary,
                                 const struct layers *layers)
{
	const char *cudart = binary_one_word(plan, layers, KEY_CUDART);
	struct list headers = setting_words(layers, KEY_HEADERS);

	binary->flags = layered_flags(plan, layers, NULL);
	binary->rdc = binary->flags.rdc;
	binary->cudart = cudart ? lowered(cudart) : NULL;
	binary->version = binary_one_word(plan, layers, KEY_VERSION);
	binary->verify = binary_one_word(plan, layers, KEY_VERIFY);
	binary->max_glibc = setting_release(layers, KEY_MAX_GLIBC, "2.28");
	binary->exports = setting_words(layers, KEY_EXPORTS);
	binary->entries = setting_words(layers, KEY_ENTRIES);
	binary->ldflags = setting_words(layers, KEY_LDFLAGS);
	if (!plan->focus)
		binary->headers = sources_expand(&plan->sources,
		                                 concat(binary->name, ".headers", NULL), &headers);
	binary_check_words(plan, binary, cudart);
	binary->soname = concat("lib", binary->name, ".so", NULL);
	if (binary->version)
		binary->soname =
			format("%s.%.*s", binary->soname,
		               (int)strspn(binary->version, "0123456789"), binary->version);
}

static void binary_add_member(struct plan *plan, struct binary *binary, const char *source)
{
	static const enum job_kind kinds[] = {
		[LANGUAGE_CUDA] = JOB_OBJECT, [LANGUAGE_C] = JOB_C, [LANGUAGE_CXX] = JOB_CXX};
	struct unit *unit = unit_make(plan, source, binary);

	if (unit->language > LANGUAGE_CXX) {
		notice(&plan->notices.errors,
		       "%s in %s.sources is not a .cu, .c, .cc or .cpp file; take it off the list, "
		       "or name its language with -x in its .flags",
		       source, binary->name);
		return;
	}
	if (plan->skip_all)
		return;
	if (unit->flags.rdc && !binary->rdc && unit->language == LANGUAGE_CUDA)
		notice(&plan->notices.errors,
		       "%s is compiled with -rdc, and %s has no device link; set %s.rdc = 1",
		       source, binary->name, binary->name);

	/* Base names differ too, so that `ar x` loses no member. */
	const char *below = path_below(source, working_folder());
	const char *file = layout_object(binary->name,
	                                 format("%s-%.8s.o", path_stem(source),
	                                        hash_name(hash_text(0, below ? below : source))));
	struct job *member = job_add(plan, kinds[unit->language], file, unit);
	if (!unit->absent)
		jobs_add(&binary->members, member);
}

/* sm_90a takes in sm_90 objects; a plain link beside it would lack the sm_90a ones. */
static struct archs device_link_archs(const struct binary *binary)
{
	struct archs all = {0}, linked = {0};

	for (size_t i = 0; i < binary->members.count; i++) {
		const struct job *member = binary->members.items[i];

		for (size_t j = 0; !member->skip && j < member->archs.count; j++)
			archs_add(&all, member->archs.items[j]);
	}
	for (size_t i = 0; i < all.count; i++) {
		struct arch arch = all.items[i];

		arch.real &= !(i + 1 < all.count && all.items[i + 1].number == arch.number &&
		               all.items[i + 1].real);
		if (arch.real || arch.ptx)
			archs_add(&linked, arch);
	}
	return linked;
}

static struct job *binary_add_job(struct plan *plan, struct binary *binary, enum job_kind kind,
                                  const char *file, struct job *device_link)
{
	struct job *job = job_add(plan, kind, file, NULL);

	job->name = binary->name;
	job->binary = binary;
	job->listed = kind != JOB_DEVICE_LINK;
	for (size_t i = 0; kind != JOB_SONAME && i < binary->members.count; i++)
		if (kind != JOB_DEVICE_LINK || binary->members.items[i]->kind == JOB_OBJECT)
			job_depend(job, binary->members.items[i]);
	if (device_link)
		job_depend(job, device_link);
	return job;
}

static void binary_add_links(struct plan *plan, struct binary *binary,
                             const bool forms[JOB_KIND_COUNT])
{
	bool shared = forms[JOB_SHARED], archived = forms[JOB_STATIC];
	struct archs archs = binary->device_link ? device_link_archs(binary) : (struct archs){0};
	const char *base = concat("lib", binary->name, NULL);
	struct job *device_link = NULL;

	if (archs.count) {
		device_link = binary_add_job(
			plan, binary, JOB_DEVICE_LINK,
			layout_object(binary->name, concat(binary->name, "-dlink.o", NULL)), NULL);
		device_link->archs = archs;
	}
	if (archived)
		binary->archive = binary_add_job(plan, binary, JOB_STATIC, concat(base, ".a", NULL),
		                                 device_link);
	if (shared)
		binary->shared = binary_add_job(plan, binary, JOB_SHARED, concat(base, ".so", NULL),
		                                device_link);
	if (forms[JOB_MODULE])
		binary_add_job(plan, binary, JOB_MODULE, module_file(binary), device_link);
	if (shared && binary->version)
		job_depend(binary_add_job(plan, binary, JOB_SONAME, binary->soname, NULL),
		           binary->shared);
}

static void report_no_sources(struct plan *plan, const char *name)
{
	struct list named = request.make.source_lists;
	const char *wanted = concat(name, ".sources", NULL), *near = list_nearest(&named, wanted);

	notice(&plan->notices.errors, "the library %s has no sources; set %s before the include%s",
	       name, wanted, near && !equal(near, wanted) ? format(" (there is a %s)", near) : "");
}

void binary_add(struct plan *plan, const char *name, const bool forms[JOB_KIND_COUNT])
{
	struct binary *binary = allocate(sizeof(*binary));
	struct layers layers = settings_for(&plan->settings, NULL, name);
	struct list words = setting_words(&layers, KEY_SOURCES);

	if (!make_can_hold(name, false) || strchr(name, '/') || *name == '.' ||
	    (one_of(path_extension(name), ".so .a .cu") && !forms[JOB_MODULE])) {
		notice(&plan->notices.errors,
		       "'%s' is not a library's name; for libNAME.so or libNAME.a, declare NAME "
		       "and list its files in NAME.sources",
		       name);
		return;
	}
	if (!words.count)
		report_no_sources(plan, name);
	binary->name = name;
	plan->binaries = grow(plan->binaries, plan->binary_count, sizeof(binary));
	plan->binaries[plan->binary_count++] = binary;
	binary_read_settings(plan, binary, &layers);
	if (binary->verify && !forms[JOB_SHARED])
		notice(&plan->notices.errors,
		       "%s.verify needs a .so to load; add %s to KERNELS_SHARED, or remove it",
		       name, name);
	if (binary->max_glibc && forms[JOB_STATIC] && !forms[JOB_SHARED])
		notice(&plan->notices.errors,
		       "%s.max_glibc needs a linked file, and an archive is not one; set it on "
		       "what links %s, or remove it",
		       name, name);

	struct list libs = setting_words(&layers, KEY_LIBS);
	module_open(plan, binary, &layers, forms);
	binary_find_libs(plan, binary, &layers, &libs);
	list_extend(&words, &binary->outside.sources);
	if (plan->focus) {
		binary_add_member(plan, binary, plan->focus->source);
		binary_finish_libs(plan, binary);
		return;
	}

	struct list sources =
		sources_expand(&plan->sources, concat(name, ".sources", NULL), &words);
	for (size_t i = 0; i < sources.count; i++)
		binary_add_member(plan, binary, sources.items[i]);
	binary_finish_libs(plan, binary);
	binary_add_links(plan, binary, forms);
}
