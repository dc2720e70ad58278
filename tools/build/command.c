#include "build/command.h"

#include <string.h>

#include "base/path.h"

/* The count is written into each cubin, so it must not follow the machine. */
#define SPLIT_FLAG "--split-compile=8"

static bool toolkit_can(const struct plan *plan, const char *ability)
{
	return list_has(&plan->toolkit.abilities, ability);
}

bool job_splits(const struct plan *plan, const struct job *job)
{
	return job->kind <= JOB_OBJECT && job->unit->split && !job->unit->flags.own_threads &&
	       toolkit_can(plan, "--split-compile");
}

const char *host_language(const struct unit *unit)
{
	bool as_cxx = list_has(&unit->host_flags, "c++") || list_has(&unit->host_flags, "-xc++");

	return ends_with(unit->source, ".c") && !as_cxx ? "c" : "c++";
}

static const struct list *packager_flags(const struct plan *plan, const struct unit *unit)
{
	return equal(host_language(unit), "c") ? &plan->options.cflags : &plan->options.cxxflags;
}

bool job_keeps_lines(const struct plan *plan, const struct job *job)
{
	struct flags flags = {.keeps_lines = job->unit->flags.keeps_lines};

	flags_note_host(&flags, &job->unit->host_flags);
	flags_note_host(&flags, &job->unit->try_flags);
	if (!job_is_image(job))
		flags_note_host(&flags, packager_flags(plan, job->unit));
	return flags.keeps_lines;
}

/* nvcc sets the language itself, its generated code is not pedantic, and LTO drops its fatbins. */
void add_host_words_for_nvcc(struct list *argv, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (equal(word, "-x"))
			i++;
		else if (!starts_with(word, "-x") && !starts_with(word, "-std=") &&
		         !starts_with(word, "-flto") && !strstr(word, "pedantic") &&
		         !equal(word, "-ffat-lto-objects"))
			list_add(argv, flag_passed_on("-Xcompiler", word));
	}
}

static struct list nvcc_command(const struct plan *plan, const struct flags *flags)
{
	struct list argv = {0};

	list_extend(&argv, &plan->toolkit.nvcc);
	if (plan->toolkit.ccbin)
		list_add_all(&argv, "-ccbin", plan->toolkit.ccbin, NULL);
	flags_add_to_command(flags, &argv);
	return argv;
}

static void add_library_includes(struct list *argv, const struct library *library, bool for_nvcc)
{
	for (size_t i = 0; library && i < library->lib_count; i++) {
		const struct found_library *found = &library->libs[i];

		if (!found->include)
			continue;
		const char *flag =
			concat(found->foreign ? "-idirafter" : "-I", found->include, NULL);
		list_add_new(argv, found->foreign && for_nvcc ? flag_passed_on("-Xcompiler", flag)
		                                              : flag);
	}
}

/* Names in the output hash the source's absolute path and a random number, unless told these. */
static void add_stable_names(const struct plan *plan, const struct job *job, struct list *argv)
{
	const char *below = path_below(job->unit->source, working_folder());
	const char *name = below ? below : job->unit->source;

	if (job->library)
		name = concat(job->library->name, "/", name, NULL);
	if (toolkit_can(plan, "--frandom-seed"))
		list_add(argv, concat("--frandom-seed=", name, NULL));
	if (toolkit_can(plan, "--orig_src_path_name")) {
		const char *flag = concat("--orig_src_path_name=", name, NULL);

		list_add_all(argv, "-Xcudafe", flag, "-Xcicc", flag, NULL);
	}
}

static struct list device_command(const struct plan *plan, const struct job *job)
{
	struct list argv = nvcc_command(plan, &job->unit->flags);

	add_library_includes(&argv, job->library, true);
	if (job->kind == JOB_OBJECT) {
		add_host_words_for_nvcc(&argv, &plan->options.cxxflags);
		list_add(&argv, "-Xcompiler=-fPIC");
	}
	add_host_words_for_nvcc(&argv, &job->unit->host_flags);
	add_stable_names(plan, job, &argv);
	if (job_splits(plan, job))
		list_add(&argv, SPLIT_FLAG);
	if (job_splits(plan, job) && toolkit_can(plan, "--jobserver") &&
	    !plan->options.launcher.count)
		list_add(&argv, "--jobserver");
	return argv;
}

static struct list host_command(const struct plan *plan, const struct unit *unit)
{
	const struct toolkit *toolkit = &plan->toolkit;
	struct list argv = {0};

	list_add_all(&argv, toolkit->host, "-x", host_language(unit),
	             plan->options.debug ? "-g" : "-O3", NULL);
	list_extend(&argv, &unit->flags.host);
	add_library_includes(&argv, unit->library, false);
	list_extend(&argv, packager_flags(plan, unit));
	list_extend(&argv, &unit->host_flags);
	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (!list_has(&toolkit->host_include_folders, toolkit->include_folders.items[i]))
			list_add_all(&argv, "-isystem", toolkit->include_folders.items[i], NULL);
	list_add(&argv, "-fPIC");
	return argv;
}

static struct list device_link_command(const struct plan *plan, const struct library *library)
{
	struct list argv = nvcc_command(plan, &library->flags);

	list_add_all(&argv, "-dlink", "-Xcompiler=-fPIC", NULL);
	/* Else nvlink drops each kernel that the library does not launch, though its users may. */
	if (!strstr(list_join(&library->flags.nvcc, " "), "-host-info"))
		list_add(&argv, "-Xnvlink=--ignore-host-info");
	add_host_words_for_nvcc(&argv, &plan->options.cxxflags);
	if (library->flags.lto)
		list_add(&argv, "-dlto");
	for (size_t i = 0; i < library->lib_count; i++) {
		const struct found_library *found = &library->libs[i];

		if (!found->file || !ends_with(found->file, ".a") ||
		    equal(found->name, "cudart_static"))
			continue;
		if (found->folder)
			list_add_new(&argv, concat("-L", found->folder, NULL));
		if (!equal(found->name, "cudadevrt"))
			list_add(&argv, concat("-l", found->name, NULL));
	}
	return argv;
}

struct list library_link_flags(const struct library *library)
{
	struct list flags = {0};

	for (size_t i = 0; i < library->lib_count; i++) {
		const char *runtime = library->libs[library->lib_count - 1].folder;

		if (library->libs[i].foreign && runtime)
			list_add_new(&flags, concat("-L", runtime, NULL));
		library_add_flags(&library->libs[i], &flags);
	}
	/* Launch stubs need libstdc++; before glibc 2.34, cudart needs the last three. */
	list_add_all(&flags, "-lstdc++", "-lm", "-ldl", "-lrt", "-lpthread", NULL);
	return flags;
}

static struct list shared_link_command(const struct plan *plan, const struct library *library)
{
	struct list argv = {0};

	list_add_all(&argv, plan->toolkit.host, "-shared", "-Wl,-z,defs",
	             concat("-Wl,-soname,", library->soname, NULL), NULL);
	list_extend(&argv, &plan->options.cxxflags);
	list_extend(&argv, &plan->options.ldflags);
	return argv;
}

struct list job_command(const struct plan *plan, const struct job *job)
{
	struct list argv = {0};

	if (job->skip || plan->toolkit.problem || job->kind >= JOB_EMBED)
		return argv;
	if (job->kind <= JOB_OBJECT)
		return device_command(plan, job);
	if (job->kind == JOB_HOST)
		return host_command(plan, job->unit);
	if (job->kind == JOB_DEVICE_LINK)
		return device_link_command(plan, job->library);
	if (job->kind == JOB_SHARED)
		return shared_link_command(plan, job->library);
	/* q keeps members of one name apart, and D leaves out times and owners. */
	list_add_all(&argv, plan->toolkit.ar ? plan->toolkit.ar : "ar", "qcsD", NULL);
	return argv;
}
