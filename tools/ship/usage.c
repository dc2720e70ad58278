#include "ship/usage.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "compiler/run_path.h"
#include "compiler/search.h"
#include "config/tool_words.h"
#include "state/stale.h"

bool job_is_usable(struct job *job)
{
	return job && job_record(job)->status == STATUS_BUILT;
}

static struct flags public_flags_of(const struct binary *binary)
{
	struct flags flags = {0};

	flags_extend(&flags, &binary->inherited);
	flags_extend(&flags, &binary->public_flags);
	return flags;
}

static bool names_folder(struct cpp_option option)
{
	return option.kind >= CPP_QUOTE_FOLDER && option.kind <= CPP_LAST_FOLDER;
}

/* The header's name for a search of that folder, or NULL. */
static const char *header_below(const struct request *request, const char *header,
                                const char *folder)
{
	return path_below(path_fold(path_absolute(source_locate(request, header))),
	                  path_fold(path_absolute(folder)));
}

const char *usage_header_name(const struct binary *binary, const char *header)
{
	const char *root = path_folder(header), *rooted = concat("/", header, NULL), *name = NULL;

	for (const char *at = rooted; (at = strstr(at, "/include/")); at++)
		name = at + strlen("/include/");
	if (name)
		return name;

	struct flags flags = public_flags_of(binary);
	struct list words = flag_words_for_host(&flags, "c");
	for (size_t i = 0; i < words.count; i++) {
		struct cpp_option option = cpp_option_at(&words, i);
		const char *below = names_folder(option) ? header_below(binary->deps.request,
		                                                        header, option.value)
		                                         : NULL;

		if (below && (!name || strlen(below) < strlen(name)))
			name = below;
	}
	if (name)
		return name;
	/* Headers may include each other, so they keep their paths below the folder they share. */
	for (size_t i = 0; i < binary->headers.count; i++)
		while (!one_of(path_base(root), ". ..") && !equal(root, "/") &&
		       !path_below(binary->headers.items[i], root))
			root = path_folder(root);
	name = path_below(header, root) ? path_below(header, root) : header;
	while (starts_with(name, "../") || *name == '/')
		name = strchr(name, '/') + 1;
	return name;
}

/* What is known while a usage is worked out. */
struct usage_draft {
	const struct request *request;
	struct usage usage;
	const struct toolkit *toolkit;
	struct list headers, names; /* side by side: those of the library and of its siblings */
	struct map is_header;       /* by resolved path */
	struct list project_dirs;   /* where those and the public flags look, before any install */
	struct flags flags;
};

/* A folder of this machine means nothing to the user of a wheel. */
static bool usage_in_wheel(const struct usage *usage)
{
	return usage->dirs && usage->dirs->in_wheel;
}

/* The library itself, and then each of its siblings. */
static const struct binary *library_or_sibling(const struct binary *library, size_t index)
{
	return index ? library->siblings[index - 1].binary : library;
}

/* The folder in which the file at `path` has that name. */
static const char *folder_for_name(const char *path, const char *name)
{
	return path_clean(concat(*path == '/' ? "" : "./",
	                         copy_span(path, strlen(path) - strlen(name)), NULL));
}

static void usage_add_headers(struct usage_draft *draft, const struct binary *binary)
{
	for (size_t i = 0; i < binary->headers.count; i++) {
		const char *header = binary->headers.items[i],
			   *path = source_locate(draft->request, header);
		const char *name = usage_header_name(binary, header);
		const char *whole = ends_with(path, name) ? path : path_fold(path_absolute(path));

		list_add(&draft->headers, header);
		list_add(&draft->names, name);
		map_mark(&draft->is_header, path_resolved(path));
		list_add_new(&draft->project_dirs, path_resolved(folder_for_name(whole, name)));
	}
}

static void usage_add_folder(struct usage_draft *draft, const char *folder)
{
	if (!usage_in_wheel(&draft->usage))
		list_add_new(&draft->usage.include_dirs, folder);
}

static void usage_add_option(struct usage_draft *draft, struct cpp_option option, const char *value)
{
	if (option.kind == CPP_FOLDER) {
		usage_add_folder(draft, value);
	} else if (names_folder(option) && usage_in_wheel(&draft->usage)) {
		return;
	} else if (one_of(option.name, "-D -U -isystem -include")) {
		flags_add(&draft->flags, option.name, value);
	} else {
		flags_add(&draft->flags, "-Xcompiler", option.name);
		flags_add(&draft->flags, "-Xcompiler", value);
	}
}

/* Once installed, the .headers take the place of the project's folders. */
static void usage_add_public_path(struct usage_draft *draft, struct cpp_option option)
{
	const char *path = option.value, *real = path_resolved(path);
	bool installed = draft->usage.dirs, folder = names_folder(option);
	bool in_project = *path != '/' || path_within(real, working_folder());

	for (size_t i = 0; installed && i < draft->headers.count; i++) {
		const char *name = draft->names.items[i];
		const char *below = header_below(draft->request, draft->headers.items[i], path);

		if (!folder &&
		    equal(path_resolved(source_locate(draft->request, draft->headers.items[i])),
		          real)) {
			usage_add_option(draft, option, name);
			return;
		}
		if (below && ends_with(name, concat("/", below, NULL)))
			list_add_new(&draft->usage.header_dirs, folder_for_name(name, below));
	}
	if (folder && in_project)
		list_add_new(&draft->project_dirs, real);
	/* A bare name after -include is for the header search to find. */
	if (!in_project || (!folder && !file_exists(path)))
		usage_add_option(draft, option, path);
	else if (!installed || !folder)
		usage_add_option(draft, option, real);
}

/* nvcc's options, or the words that it hands to the host compiler. */
static void usage_add_words(struct usage_draft *draft, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		struct cpp_option option = cpp_option_at(words, i);

		if (option.kind == CPP_OTHER)
			flags_add(&draft->flags, "-Xcompiler", words->items[i]);
		else if (option.kind == CPP_DEFINE || option.kind == CPP_UNDEFINE)
			usage_add_option(draft, option, option.value);
		else
			usage_add_public_path(draft, option);
		i += option.words - 1;
	}
}

static void usage_add_flags(struct usage_draft *draft, const struct flags *flags)
{
	struct list handed = flags_for_compiler(flags), own = flag_words_for_preprocessor(flags);

	usage_add_words(draft, &handed);
	usage_add_words(draft, &own);
	for (size_t i = 0; i < flags->count; i++) {
		enum meaning meaning = flags->items[i]->option->meaning;

		if (meaning < MEANS_DEFINE || meaning > MEANS_FOR_COMPILER)
			flags_extend(&draft->flags,
			             &(struct flags){.items = &flags->items[i], .count = 1});
	}
}

static bool usage_finds_other(const struct usage_draft *draft, const char *folder, const char *name)
{
	const char *path = path_join(folder, name);

	return file_exists(path) && !map_get(&draft->is_header, path_resolved(path));
}

/*
 * Whether the headers may include a file of these folders. That is ruled out only if all that they
 * include is each other and the system's. The user may have another toolkit, which ours would hide.
 */
static bool usage_may_include(const struct usage_draft *draft, const struct list *folders)
{
	struct list searched = {0};

	list_extend(&searched, folders);
	list_extend(&searched, &draft->project_dirs);
	for (size_t i = 0; i < draft->headers.count; i++) {
		const char *path = source_locate(draft->request, draft->headers.items[i]);
		const struct includes *includes = includes_of(path, false);

		for (size_t j = 0; j < includes->count; j++) {
			const char *name = includes->items[j].name;

			if (!name || usage_finds_other(draft, path_folder(path), name))
				return true;
			for (size_t k = 0; k < searched.count; k++)
				if (usage_finds_other(draft, searched.items[k], name))
					return true;
		}
	}
	return !draft->headers.count && !draft->usage.dirs && draft->project_dirs.count;
}

/* The folders of the toolkit and of the .libs, and what the .packages ask of a compile. */
static void usage_add_dependency_headers(struct usage_draft *draft, const struct binary *library)
{
	const struct toolkit *toolkit = draft->toolkit;
	struct list folders = {0}, last = {0};
	bool needed = false;

	for (size_t i = 0; i <= library->sibling_count; i++) {
		const struct binary *binary = library_or_sibling(library, i);
		struct list packages = flags_values(&binary->deps.flags, MEANS_SYSTEM_FOLDER);

		for (size_t j = 0; j < binary->lib_count; j++)
			if (binary->libs[j].include)
				list_add(binary->libs[j].foreign ? &last : &folders,
				         binary->libs[j].include);
		if (packages.count && usage_may_include(draft, &packages)) {
			usage_add_flags(draft, &binary->deps.flags);
			needed = true;
		}
	}
	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (!list_has(&toolkit->host_include_folders, toolkit->include_folders.items[i]))
			list_add(&folders, toolkit->include_folders.items[i]);
	list_extend(&folders, &last);
	if (!needed && !usage_may_include(draft, &folders))
		return;
	draft->usage.own_toolkit = usage_in_wheel(&draft->usage);
	for (size_t i = 0; i < folders.count; i++)
		usage_add_folder(draft, folders.items[i]);
}

static void usage_add_library(struct usage *usage, const struct job *job, bool whole)
{
	const struct binary *binary = job->binary;
	bool by_soname = usage_in_wheel(usage) && !job->rule->archive;
	const char *file = by_soname ? binary->soname : job->file;
	/* Given both forms, the linker would take the .so. */
	bool by_file = job->rule->archive ? binary->jobs.shared != NULL : !equal(file, job->file);

	usage->libraries = grow(usage->libraries, usage->library_count, sizeof(*usage->libraries));
	usage->libraries[usage->library_count++] = (struct usage_library){
		job, file, by_file ? concat("-l:", file, NULL) : concat("-l", job->name, NULL),
		whole};
	usage->run_path |= !job->rule->archive;
}

/* The user links in another folder, and that of a wheel on another machine. */
static void usage_add_link_words(struct usage *usage, const struct list *words)
{
	bool in_wheel = usage_in_wheel(usage);

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i], *folder = after_prefix(word, "-L");

		if (*word != '-' && one_of(path_extension(word), ".a .so"))
			folder = path_folder(word);
		usage->own_toolkit |= folder && in_wheel;
		if (folder && !in_wheel)
			list_add(&usage->link_flags,
			         concat("-L", *folder == '/' ? folder : path_resolved(folder),
			                NULL));
		if (!folder || *word != '-')
			list_add(&usage->link_flags,
			         folder ? concat("-l:", path_base(word), NULL) : word);
	}
	if (in_wheel)
		usage->link_flags = without_run_paths(&usage->link_flags);
}

/* An archive passes on all its libraries, but a .so only those that it calls public. */
static struct list public_link_words(const struct binary *library, const struct flags *flags)
{
	struct list options = flag_words_for_link(flags), words = {0};
	struct list names = flags_values(flags, MEANS_LIBRARY);

	for (size_t i = 0; i < options.count; i++)
		if (starts_with(options.items[i], "-L") ||
		    host_word_needs_runtime(options.items[i]))
			list_add(&words, options.items[i]);
	for (size_t i = 0; i < names.count; i++) {
		struct found_library found = {.name = names.items[i]};

		for (size_t j = 0; j < library->lib_count; j++)
			if (library->libs[j].name && equal(library->libs[j].name, names.items[i]))
				found = library->libs[j];
		library_add_flags(&found, &words);
	}
	return words;
}

static bool links_stub(const struct binary *binary)
{
	for (size_t i = 0; i < binary->lib_count; i++)
		if (binary->libs[i].stub)
			return true;
	return false;
}

static void usage_add_links(struct usage *usage, const struct job *job, const struct flags *public)
{
	const struct binary *library = job->binary;
	bool archive = job->rule->archive, lacks_driver = !archive && links_stub(library);
	struct list words =
		archive ? archive_link_options(library) : public_link_words(library, public);
	struct list libraries = archive ? binary_link_flags(library) : (struct list){0};

	usage_add_library(usage, job, archive && library->whole);
	usage->device_link = archive && library->device.open;
	/* A .so holds its archives, but its user may well call the shared siblings too. */
	for (size_t i = 0; i < library->sibling_count; i++) {
		const struct sibling *sibling = &library->siblings[i];

		if (!sibling->as_archive)
			usage_add_library(usage, sibling->binary->jobs.shared, false);
		else if (archive && sibling->linked &&
		         (!sibling->in_shared || sibling->binary->shipped || !usage->dirs))
			usage_add_library(usage, sibling->binary->jobs.archive,
			                  sibling->binary->whole && !sibling->in_shared);
		lacks_driver |= !sibling->as_archive && links_stub(sibling->binary);
		usage->device_link |= archive && sibling->as_archive &&
		                      sibling->binary->device.open && !library->jobs.device_link;
	}
	list_extend(&words, &libraries);
	/* The linker looks for what a .so needs, and the machine may have no driver. */
	if (lacks_driver)
		list_add(&words, "-Wl,--allow-shlib-undefined");
	usage_add_link_words(usage, &words);
}

struct usage usage_of(const struct plan *plan, const struct job *job,
                      const struct install_dirs *dirs)
{
	const struct binary *library = job->binary;
	struct flags public = public_flags_of(library);
	struct usage_draft draft = {
		.request = plan->config.request, .usage.dirs = dirs, .toolkit = &plan->toolkit};
	struct usage *usage = &draft.usage;

	for (size_t i = 0; i <= library->sibling_count; i++)
		usage_add_headers(&draft, library_or_sibling(library, i));
	if (dirs)
		list_add(&usage->header_dirs, ".");
	else
		list_extend(&usage->include_dirs, &draft.project_dirs);
	usage_add_flags(&draft, &public);
	usage_add_dependency_headers(&draft, library);
	usage_add_links(usage, job, &public);

	usage->standard = public.standard;
	draft.flags.rdc = usage->device_link;
	usage->c_flags = flag_words_for_host(&draft.flags, "c");
	usage->cxx_flags = flag_words_for_host(&draft.flags, "c++");
	usage->cuda_flags = flag_words_for_nvcc(&draft.flags, NULL, NVCC_COMPILES);
	map_free(&draft.is_header);
	return *usage;
}

struct list usage_compile_flags(const struct usage *usage)
{
	struct list flags = {0};

	for (size_t i = 0; i < usage->include_dirs.count; i++)
		list_add(&flags, concat("-I", usage->include_dirs.items[i], NULL));
	if (usage->standard)
		list_add(&flags, concat("-std=", usage->standard, NULL));
	list_extend(&flags, usage->standard ? &usage->cxx_flags : &usage->c_flags);
	return flags;
}

void usage_add_library_flags(const struct usage *usage, size_t first, struct list *flags)
{
	for (size_t i = first; i < usage->library_count; i++)
		if (usage->libraries[i].whole)
			list_add_all(flags, WHOLE_ARCHIVE_ON, usage->libraries[i].flag,
			             WHOLE_ARCHIVE_OFF, NULL);
		else
			list_add(flags, usage->libraries[i].flag);
}

struct list usage_link_flags(const struct usage *usage)
{
	const char *folder = path_resolved(usage->libraries->job->config->build);
	struct list flags = {0};

	list_add(&flags, concat("-L", folder, NULL));
	usage_add_library_flags(usage, 0, &flags);
	if (usage->run_path)
		library_add_run_path(folder, &flags);
	list_extend(&flags, &usage->link_flags);
	return flags;
}
