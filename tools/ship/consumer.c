#include "ship/consumer.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "config/tool_words.h"
#include "deps/libraries.h"
#include "state/stale.h"

bool consumer_can_use(struct job *job)
{
	return job && job_record(job)->status == STATUS_BUILT;
}

char *consumer_path(const char *path)
{
	return path_fold(path_absolute(path_real(path)));
}

const char *consumer_header_name(const struct binary *library, const char *header)
{
	const char *root = path_folder(header), *rooted = concat("/", header, NULL), *name = NULL;

	for (const char *at = rooted; (at = strstr(at, "/include/")); at++)
		name = at + strlen("/include/");
	if (name)
		return name;
	/* Headers may include each other, so they keep their places below the folder they share. */
	for (size_t i = 0; i < library->headers.count; i++)
		while (!one_of(path_base(root), ". ..") && !equal(root, "/") &&
		       !path_below(library->headers.items[i], root))
			root = path_folder(root);
	name = path_below(header, root) ? path_below(header, root) : header;
	while (starts_with(name, "../") || *name == '/')
		name = strchr(name, '/') + 1;
	return name;
}

struct list consumer_header_includes(const struct binary *library)
{
	struct list flags = {0};

	for (size_t i = 0; i < library->headers.count; i++) {
		const char *header = library->headers.items[i], *path = source_locate(header);
		size_t length = strlen(path) - strlen(consumer_header_name(library, header));
		const char *folder = length ? copy_span(path, length) : ".";

		list_add_new(&flags, concat("-I", consumer_path(folder), NULL));
	}
	return flags;
}

static bool consumer_includes_from(const char *header, const struct list *folders)
{
	char *text = file_text(source_locate(header));

	for (const char *line; text && (line = next_line(&text));) {
		struct list words = list_split(line, "#<>\" \t");

		if (words.count < 2 || !ends_with(words.items[0], "include"))
			continue;
		for (size_t i = 0; i < folders->count; i++)
			if (file_exists(path_join(folders->items[i], words.items[1])))
				return true;
	}
	return false;
}

struct list consumer_toolkit_includes(const struct plan *plan, const struct binary *library)
{
	struct list folders = {0}, flags = {0};
	bool needed = false;

	for (size_t i = 0; i < library->lib_count; i++)
		if (library->libs[i].include && !library->libs[i].foreign)
			list_add(&folders, library->libs[i].include);
	for (size_t i = 0; i < plan->toolkit.include_folders.count; i++)
		if (!list_has(&plan->toolkit.host_include_folders,
		              plan->toolkit.include_folders.items[i]))
			list_add(&folders, plan->toolkit.include_folders.items[i]);
	for (size_t i = 0; i < library->lib_count; i++)
		if (library->libs[i].foreign)
			list_add(&folders, library->libs[i].include);
	for (size_t i = 0; i < library->headers.count && !needed; i++)
		needed = consumer_includes_from(library->headers.items[i], &folders);
	for (size_t i = 0; needed && i < folders.count; i++)
		list_add_new(&flags, concat("-I", folders.items[i], NULL));
	return flags;
}

/* The consumer links in another folder. */
static void consumer_add_absolute(struct list *flags, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (starts_with(word, "-L") && word[2] != '/')
			list_add(flags, concat("-L", consumer_path(word + 2), NULL));
		else if (*word != '-' && one_of(path_extension(word), ".a .so"))
			list_add_all(flags, concat("-L", consumer_path(path_folder(word)), NULL),
			             concat("-l:", path_base(word), NULL), NULL);
		else
			list_add(flags, word);
	}
}

char *consumer_own_flag(const struct job *job)
{
	/* Given both, the linker would take the .so. */
	return job->rule->archive && job->binary->shared ? concat("-l:", job->file, NULL)
	                                                 : concat("-l", job->name, NULL);
}

static bool links_stub(const struct binary *binary)
{
	for (size_t i = 0; i < binary->lib_count; i++)
		if (binary->libs[i].stub)
			return true;
	return false;
}

static struct flags all_public_flags(const struct binary *library)
{
	struct flags flags = {0};

	flags_extend(&flags, &library->inherited);
	flags_extend(&flags, &library->public_flags);
	return flags;
}

/* An archive passes on all its libraries, but a .so only those that it calls public. */
static void consumer_add_public_libraries(struct list *words, const struct binary *library)
{
	struct flags flags = all_public_flags(library);
	struct list options = flag_words_for_link(&flags), wanted = {0};
	struct list names = flags_values(&flags, MEANS_LIBRARY);

	for (size_t i = 0; i < options.count; i++)
		if (starts_with(options.items[i], "-L") ||
		    host_word_needs_runtime(options.items[i]))
			list_add(&wanted, options.items[i]);
	for (size_t i = 0; i < names.count; i++)
		list_add(&wanted, concat("-l", names.items[i], NULL));
	consumer_add_absolute(words, &wanted);
}

struct list consumer_dependencies(const struct job *job)
{
	const struct binary *library = job->binary;
	struct list flags = {0}, own = binary_link_flags(library);
	struct list options = archive_link_options(library);
	bool lacks_driver = !job->rule->archive && links_stub(library);

	/* A .so holds its archives, but a consumer may well call the shared siblings too. */
	for (size_t i = 0; i < library->sibling_count; i++) {
		const struct sibling *sibling = &library->siblings[i];

		if (sibling->as_archive && sibling->linked && job->rule->archive)
			list_add(&flags, consumer_own_flag(sibling->binary->archive));
		else if (!sibling->as_archive)
			list_add(&flags, consumer_own_flag(sibling->binary->shared));
		lacks_driver |= !sibling->as_archive && links_stub(sibling->binary);
	}
	if (job->rule->archive) {
		consumer_add_absolute(&flags, &options);
		consumer_add_absolute(&flags, &own);
	} else {
		consumer_add_public_libraries(&flags, library);
	}
	/* The linker looks for what a .so needs, and the machine may have no driver. */
	if (lacks_driver)
		list_add(&flags, "-Wl,--allow-shlib-undefined");
	return flags;
}

/* How a consumer names the folder or header of such an option; NULL if it has no use for it. */
static const char *consumer_public_path(const struct binary *library, const char *option,
                                        const char *path, bool installed)
{
	const char *absolute = consumer_path(path), *here = consumer_path(".");

	if (*path == '/' && !equal(absolute, here) && !path_below(absolute, here))
		return path;
	if (!equal(option, "-include"))
		return installed ? NULL : absolute;
	if (installed && list_has(&library->headers, path))
		return consumer_header_name(library, path);
	/* A bare name is for the header search to find. */
	return file_exists(path) ? absolute : path;
}

struct list consumer_public_flags(const struct binary *library, bool installed)
{
	struct flags flags = all_public_flags(library);
	struct list words = flag_words_for_host(&flags, "c"), kept = {0};

	for (size_t i = 0; i < words.count; i++) {
		struct cpp_option option = cpp_option_at(&words, i);

		if (option.words == 1 ||
		    (option.kind != CPP_FOLDER && option.kind != CPP_SYSTEM_FOLDER &&
		     option.kind != CPP_INCLUDE)) {
			list_add(&kept, words.items[i]);
			continue;
		}

		const char *path =
			consumer_public_path(library, option.name, words.items[++i], installed);
		if (path && option.kind == CPP_FOLDER)
			list_add_new(&kept, concat(option.name, path, NULL));
		else if (path)
			list_add_all(&kept, option.name, path, NULL);
	}
	return kept;
}

struct list consumer_link_flags(const struct plan *plan, const struct job *job)
{
	const char *folder = consumer_path(plan->config.build);
	struct list flags = {0}, dependencies = consumer_dependencies(job);

	list_add_all(&flags, concat("-L", folder, NULL), consumer_own_flag(job), NULL);
	if (!job->rule->archive || binary_has_shared_sibling(job->binary))
		library_add_run_path(folder, &flags);
	list_extend(&flags, &dependencies);
	return flags;
}
