#include "ship/consumer.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "compiler/host.h"
#include "declare/tool_words.h"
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

/* An archive is never linked, so the libraries in its .ldflags fall to its user. */
static void consumer_add_ldflags(struct list *flags, const struct list *ldflags)
{
	for (size_t i = 0; i < ldflags->count; i++) {
		const char *word = ldflags->items[i];

		if (one_of(word, "-L -l") && i + 1 < ldflags->count)
			word = concat(word, ldflags->items[++i], NULL);
		if (starts_with(word, "-L"))
			list_add(flags, concat("-L", consumer_path(word + 2), NULL));
		else if (starts_with(word, "-l") || starts_with(word, "-Wl,-rpath,/") ||
		         starts_with(word, "-Wl,-rpath=/") || host_word_needs_runtime(word))
			list_add(flags, word);
		else if (*word != '-' && one_of(path_extension(word), ".a .so"))
			list_add_all(flags, concat("-L", consumer_path(path_folder(word)), NULL),
			             concat("-l:", path_base(word), NULL), NULL);
	}
}

struct list consumer_dependencies(const struct job *job)
{
	const struct binary *library = job->binary;
	struct list flags = {0}, own = binary_link_flags(library),
		    options = binary_link_options(library);

	if (job->rule->archive) {
		consumer_add_ldflags(&flags, &options);
		list_extend(&flags, &own);
	}
	/* The linker looks for what a .so needs, and the machine may have no driver. */
	for (size_t i = 0; !job->rule->archive && i < library->lib_count; i++)
		if (library->libs[i].stub)
			list_add_new(&flags, "-Wl,--allow-shlib-undefined");
	return flags;
}

void consumer_add_run_path(struct list *flags, const char *folder)
{
	if (strchr(folder, ','))
		list_add_all(flags, "-Xlinker", concat("-rpath=", folder, NULL), NULL);
	else
		list_add(flags, concat("-Wl,-rpath,", folder, NULL));
}

static char *consumer_own_flag(const struct job *job)
{
	/* Given both, the linker would take the .so. */
	return job->rule->archive && job->binary->shared ? concat("-l:", job->file, NULL)
	                                                 : concat("-l", job->name, NULL);
}

struct list consumer_link_flags(const struct plan *plan, const struct job *job)
{
	const char *folder = consumer_path(plan->config.build);
	struct list flags = {0}, dependencies = consumer_dependencies(job);

	list_add_all(&flags, concat("-L", folder, NULL), consumer_own_flag(job), NULL);
	if (!job->rule->archive)
		consumer_add_run_path(&flags, folder);
	list_extend(&flags, &dependencies);
	return flags;
}

struct rust_flag consumer_rust_flag(const struct job *job, const char *flag)
{
	if (starts_with(flag, "-L"))
		return (struct rust_flag){RUST_SEARCH, concat("native=", flag + 2, NULL)};
	if (job->rule->archive && equal(flag, consumer_own_flag(job)))
		return (struct rust_flag){RUST_LIBRARY, concat("static=", job->name, NULL)};
	/* "dylib" leaves the search to the linker, which takes an archive if that is all it finds.
	 */
	if (starts_with(flag, "-l:"))
		return (struct rust_flag){RUST_LIBRARY, concat("dylib:+verbatim=", flag + 3, NULL)};
	if (starts_with(flag, "-l"))
		return (struct rust_flag){RUST_LIBRARY, concat("dylib=", flag + 2, NULL)};
	return (struct rust_flag){RUST_LINK_ARG, flag};
}
