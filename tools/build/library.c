#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "build/graph.h"

static void library_find_one(struct plan *plan, struct library *library, const char *name)
{
	struct found_library found;
	const char *problem = library_find(&plan->toolkit, request_value, name, &found);

	if (problem)
		notice(&plan->notices.errors, "%s.libs: %s", library->name, problem);
	library->libs = grow(library->libs, library->lib_count, sizeof(found));
	library->libs[library->lib_count++] = found;
}

/* People also write -lcublas and libcublas.so, and seldom remember the case of cublasLt. */
static const char *library_bare_name(const char *word)
{
	struct list mixed_case = list_split("cublasLt nvJitLink cusparseLt cusolverMg", " ");

	word += starts_with(word, "-l") ? 2 : starts_with(word, "lib") ? 3 : 0;
	if (strstr(word, ".so"))
		word = copy_span(word, (size_t)(strstr(word, ".so") - word));
	for (size_t i = 0; i < mixed_case.count; i++)
		if (equal(lowered(word), lowered(mixed_case.items[i])))
			return mixed_case.items[i];
	return one_of(lowered(word), "cublas cudnn cuda nvrtc nccl cufft curand cusolver cusparse")
	               ? lowered(word)
	               : word;
}

static void library_find_libs(struct plan *plan, struct library *library, const struct list *words)
{
	if (plan->toolkit.problem)
		return;
	for (size_t i = 0; i < words->count; i++) {
		const char *name = library_bare_name(words->items[i]);

		if (equal(name, "cudart"))
			notice(&plan->notices.errors,
			       "%s.libs has cudart, which is always linked; choose "
			       "how with %s.cudart = static or shared",
			       library->name, library->name);
		library_find_one(plan, library, name);
	}
	if (library->rdc)
		library_find_one(plan, library, "cudadevrt");
	library_find_one(plan, library, library->shared_cudart ? "cudart" : "cudart_static");
}

static const char *library_one_word(struct plan *plan, const struct layers *layers, enum key key)
{
	const struct setting *setting = setting_for(plan, layers, key);

	if (setting && setting->words.count != 1)
		notice(&plan->notices.errors, "%s is '%s'; write one word", setting->variable,
		       setting->value);
	return setting ? setting->value : NULL;
}

static void library_check_words(struct plan *plan, struct library *library, const char *cudart)
{
	struct list *errors = &plan->notices.errors;
	const char *version = library->version;

	if (cudart && !one_of(lowered(cudart), "static shared"))
		notice(errors, "%s.cudart is '%s'; write static or shared", library->name, cudart);
	if (version && (!strspn(version, "0123456789") || !make_can_hold(version, false) ||
	                strchr(version, '/'))) {
		notice(errors, "%s.version is '%s'; write numbers, as in 1.2.0", library->name,
		       version);
		library->version = NULL;
	}
	for (size_t i = 0; i < library->exports.count; i++)
		if (strpbrk(library->exports.items[i], "\"\\*?"))
			notice(errors, "%s.exports has '%s'; write exact symbol names",
			       library->name, library->exports.items[i]);
	if (library->verify && library->exports.count &&
	    !list_has(&library->exports, library->verify))
		notice(errors, "%s.verify calls %s, which %s.exports hides; add it there",
		       library->name, library->verify, library->name);
}

static void library_read_settings(struct plan *plan, struct library *library,
                                  const struct layers *layers)
{
	const struct setting *rdc = setting_for(plan, layers, KEY_RDC);
	const char *cudart = library_one_word(plan, layers, KEY_CUDART);
	struct list headers = setting_words(plan, layers, KEY_HEADERS);
	struct list ldflags = setting_words(plan, layers, KEY_LDFLAGS);

	library->flags = layered_flags(plan, layers);
	library->rdc = (rdc && rdc->number) || library->flags.rdc;
	cudart = cudart ? cudart : library->flags.cudart;
	library->shared_cudart = cudart && equal(lowered(cudart), "shared");
	library->version = library_one_word(plan, layers, KEY_VERSION);
	library->verify = library_one_word(plan, layers, KEY_VERIFY);
	library->exports = setting_words(plan, layers, KEY_EXPORTS);
	library->entries = setting_words(plan, layers, KEY_ENTRIES);
	list_extend(&library->ldflags, &library->flags.link);
	list_extend(&library->ldflags, &ldflags);
	if (!plan->focus)
		library->headers =
			sources_expand(plan, concat(library->name, ".headers", NULL), &headers);
	library_check_words(plan, library, cudart);
	library->soname = concat("lib", library->name, ".so", NULL);
	if (library->version)
		library->soname =
			format("%s.%.*s", library->soname,
		               (int)strspn(library->version, "0123456789"), library->version);
}

static void library_add_member(struct plan *plan, struct library *library, const char *source)
{
	bool cuda = is_cuda_source(source);

	if (!cuda && !is_host_source(source)) {
		notice(&plan->notices.errors,
		       "%s in %s.sources is not a .cu, .c, .cc or .cpp file; take it off the list",
		       source, library->name);
		return;
	}
	struct unit *unit = unit_make(plan, source, library);
	if (plan->skip_all)
		return;
	unit->flags.rdc |= library->rdc;
	if (unit->flags.rdc && !library->rdc && cuda)
		notice(&plan->notices.errors,
		       "%s is compiled with -rdc, and %s has no device link; set %s.rdc = 1",
		       source, library->name, library->name);

	/* Base names differ too, so that `ar x` loses no member. */
	const char *below = path_below(source, working_folder());
	const char *file = format(".kmk/objects/%s/%s-%.8s.o", library->name, path_stem(source),
	                          hash_name(hash_text(0, below ? below : source)));
	struct job *member = job_add(plan, cuda ? JOB_OBJECT : JOB_HOST, file, unit);
	if (!unit->absent)
		jobs_add(&library->members, member);
}

/* sm_90a takes in sm_90 objects; a plain link beside it would lack the sm_90a ones. */
static struct archs device_link_archs(const struct library *library)
{
	struct archs all = {0}, linked = {0};

	for (size_t i = 0; i < library->members.count; i++) {
		const struct job *member = library->members.items[i];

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

static struct job *library_add_job(struct plan *plan, struct library *library, enum job_kind kind,
                                   const char *file, struct job *device_link)
{
	struct job *job = job_add(plan, kind, file, NULL);

	job->name = library->name;
	job->library = library;
	job->listed = kind != JOB_DEVICE_LINK;
	for (size_t i = 0; kind != JOB_SONAME && i < library->members.count; i++)
		if (kind != JOB_DEVICE_LINK || library->members.items[i]->kind == JOB_OBJECT)
			job_depend(job, library->members.items[i]);
	if (device_link)
		job_depend(job, device_link);
	return job;
}

static void library_add_links(struct plan *plan, struct library *library, bool shared,
                              bool archived)
{
	struct archs archs = library->rdc ? device_link_archs(library) : (struct archs){0};
	const char *base = concat("lib", library->name, NULL);
	struct job *device_link = NULL;

	if (archs.count) {
		device_link = library_add_job(
			plan, library, JOB_DEVICE_LINK,
			format(".kmk/objects/%s/%s-dlink.o", library->name, library->name), NULL);
		device_link->archs = archs;
	}
	if (archived)
		library->archive = library_add_job(plan, library, JOB_STATIC,
		                                   concat(base, ".a", NULL), device_link);
	if (shared)
		library->shared = library_add_job(plan, library, JOB_SHARED,
		                                  concat(base, ".so", NULL), device_link);
	if (shared && library->version)
		job_depend(library_add_job(plan, library, JOB_SONAME, library->soname, NULL),
		           library->shared);
}

static void report_no_sources(struct plan *plan, const char *name)
{
	struct list named = request_words(".source-lists");
	const char *wanted = concat(name, ".sources", NULL), *near = list_nearest(&named, wanted);

	notice(&plan->notices.errors, "the library %s has no sources; set %s before the include%s",
	       name, wanted, near && !equal(near, wanted) ? format(" (there is a %s)", near) : "");
}

void library_add(struct plan *plan, const char *name, bool shared, bool archived)
{
	struct library *library = allocate(sizeof(*library));
	struct layers layers = settings_for(&plan->settings, NULL, name);
	struct list words = setting_words(plan, &layers, KEY_SOURCES);

	if (!make_can_hold(name, false) || strchr(name, '/') || *name == '.' ||
	    one_of(path_extension(name), ".so .a .cu")) {
		notice(&plan->notices.errors,
		       "'%s' is not a library's name; for libNAME.so or libNAME.a, declare NAME "
		       "and list "
		       "its files in NAME.sources",
		       name);
		return;
	}
	if (!words.count)
		report_no_sources(plan, name);
	library->name = name;
	plan->libraries = grow(plan->libraries, plan->library_count, sizeof(library));
	plan->libraries[plan->library_count++] = library;
	library_read_settings(plan, library, &layers);
	if (library->verify && !shared)
		notice(&plan->notices.errors,
		       "%s.verify needs a .so to load; add %s to KERNELS_SHARED, or remove it",
		       name, name);

	struct list libs = {0}, named = setting_words(plan, &layers, KEY_LIBS);
	list_extend(&libs, &named);
	list_extend(&libs, &library->flags.libraries);
	struct list sources = sources_expand(plan, concat(name, ".sources", NULL), &words);
	library_find_libs(plan, library, &libs);
	for (size_t i = 0; i < sources.count; i++)
		library_add_member(plan, library, sources.items[i]);
	if (!plan->focus)
		library_add_links(plan, library, shared, archived);
}
