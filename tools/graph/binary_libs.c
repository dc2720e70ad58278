#include "graph/binary_libs.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "config/link_options.h"
#include "config/tool_words.h"
#include "deps/kinds.h"
#include "graph/siblings.h"

enum cudart cudart_named(const char *word)
{
	word = lowered(word ? word : "");
	return equal(word, "static")   ? CUDART_STATIC
	       : equal(word, "shared") ? CUDART_SHARED
	       : equal(word, "none")   ? CUDART_NONE
	                               : CUDART_UNCHOSEN;
}

static void add_linker_values(struct list *values, const struct list *words, enum link_role role)
{
	struct list more = link_values(words, role);

	list_extend(values, &more);
}

/* LDFLAGS, then .ldflags. */
static struct list binary_ldflags(const struct plan *plan, const struct binary *binary)
{
	struct list words = {0};

	list_extend(&words, &plan->config.host.ldflags);
	list_extend(&words, &binary->link.ldflags);
	return words;
}

static void binary_report(struct plan *plan, const struct binary *binary, const char *key,
                          const char *problem)
{
	if (problem)
		notice(&plan->notices.errors, "%s.%s: %s", binary->subject, key, problem);
}

static void binary_add_linked(struct plan *plan, struct binary *binary, const struct flags *flags)
{
	struct list names = flags_values(flags, MEANS_LIBRARY);

	for (size_t i = 0; i < names.count; i++) {
		if (!one_of(names.items[i], "cudart cudart_static"))
			binary_report(plan, binary, "libs",
			              deps_add(&binary->deps, concat("-l", names.items[i], NULL)));
		else if (!binary->link.cudart)
			binary->link.cudart =
				equal(names.items[i], "cudart") ? CUDART_SHARED : CUDART_STATIC;
	}
}

static void binary_refuse_runtime(struct plan *plan, const struct binary *binary, const char *key,
                                  const char *word)
{
	if (equal(library_bare_name(word), "cudart"))
		notice(&plan->notices.errors,
		       "%s.%s has cudart, which is always linked; choose how with "
		       "%s.cudart = static or shared",
		       binary->subject, key, binary->subject);
}

static char *macro_for_library(const char *name)
{
	char *macro = concat("HAVE_", library_bare_name(name), NULL);

	for (char *c = macro; *c; c++)
		*c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
	return macro;
}

static void binary_add_optional(struct plan *plan, struct binary *binary, const char *word)
{
	const char *equals = strchr(word, '='), *name = copy_span(word, strcspn(word, "="));
	const char *macro = equals ? equals + 1 : macro_for_library(name);

	if (!*name || !is_macro_name(macro)) {
		notice(&plan->notices.errors,
		       "%s.optional_libs has '%s'; write NAME or NAME=MACRO, as in nccl=MULTI_GPU",
		       binary->subject, word);
		return;
	}
	binary_refuse_runtime(plan, binary, "optional_libs", name);

	const char *problem =
		names_sibling(plan, name) ? NULL : deps_add_if_found(&binary->deps, name);
	if (!problem)
		flags_add(&binary->deps.flags, "-D", macro);
	else if (plan->config.strict)
		binary_report(plan, binary, "optional_libs",
		              format("KERNELS_STRICT refuses to leave out %s: %s", name, problem));
	else
		list_add(&binary->link.left_out, name);
}

void binary_find_libs(struct plan *plan, struct binary *binary, const struct layers *layers,
                      const struct list *libs)
{
	struct list packages = setting_sum(layers, KEY_PACKAGES),
		    optional = setting_sum(layers, KEY_OPTIONAL_LIBS);
	struct list ldflags = binary_ldflags(plan, binary);
	struct deps *deps = &binary->deps;

	if (plan->toolkit.problem)
		return;
	deps->toolkit = &plan->toolkit;
	deps->folders = flags_values(&binary->flags, MEANS_LIBRARY_FOLDER);
	add_linker_values(&deps->folders, &ldflags, LINK_FOLDER);
	for (size_t i = 0; i < libs->count; i++) {
		binary_refuse_runtime(plan, binary, "libs", libs->items[i]);
		binary_report(plan, binary, "libs", deps_add(deps, libs->items[i]));
	}
	for (size_t i = 0; i < optional.count; i++)
		binary_add_optional(plan, binary, optional.items[i]);
	if (packages.count)
		binary_report(plan, binary, "packages", deps_add_packages(deps, &packages));
	if (!binary->link.cudart)
		binary->link.cudart = cudart_named(flags_value(&binary->flags, MEANS_RUNTIME));
	binary_add_linked(plan, binary, &binary->flags);
	if (deps->warning)
		notice(&plan->notices.warnings, "%s", deps->warning);
}

static bool is_for_link(const struct flag *flag)
{
	enum meaning meaning = flag->option->meaning;

	return meaning == MEANS_FOR_NVLINK || meaning == MEANS_DEVICE_RUNTIME ||
	       meaning == MEANS_EXTENSIBLE ||
	       (meaning >= MEANS_FOR_LINKER && meaning <= MEANS_RUNTIME) ||
	       (meaning == MEANS_FOR_COMPILER && starts_with(flag->value, "-Wl,"));
}

/* Members share the flags of a library or pattern, so the address of each tells a repeat. */
static bool holds_same_flag(const struct flags *flags, const struct flag *flag)
{
	for (size_t i = 0; i < flags->count; i++)
		if (flags->items[i] == flag)
			return true;
	return false;
}

static struct flags members_link_flags(const struct binary *binary)
{
	struct flags own = {0};

	for (size_t i = 0; i < binary->own_members.count; i++) {
		const struct flags *flags = &binary->own_members.items[i]->unit->flags;

		for (size_t j = 0; j < flags->count; j++)
			if (is_for_link(flags->items[j]) &&
			    !holds_same_flag(&binary->flags, flags->items[j]) &&
			    !holds_same_flag(&own, flags->items[j]))
				flags_extend(&own, &(struct flags){.items = &flags->items[j],
				                                   .count = 1});
	}
	return own;
}

static void binary_add_runtime_words(const struct plan *plan, struct binary *binary)
{
	for (size_t i = 0; i < binary->own_members.count; i++) {
		const struct unit *unit = binary->own_members.items[i]->unit;
		struct list words = flags_for_compiler(&unit->flags);

		if (flags_have(&unit->flags, MEANS_PROFILE))
			list_add(&words, "-pg");
		list_extend(&words, &unit->host_flags);
		list_extend(&words, unit->language == LANGUAGE_C ? &plan->config.host.cflags
		                                                 : &plan->config.host.cxxflags);
		host_words_add_runtimes(&words, &binary->link.runtime_words);
		host_words_add_runtimes(&unit->try_flags, &binary->link.tried_runtime_words);
	}
}

static void binary_add_device_archive(struct binary *binary, const char *path)
{
	if (path && (ends_with(path, ".o") ||
	             (ends_with(path, ".a") && (!file_exists(path) || library_has_members(path)))))
		list_add_new(&binary->device.archives, path);
}

/* Any outside archive may hold device code. As under nvcc, a .so beside it does not hide it. */
static void binary_find_device_archives(const struct plan *plan, struct binary *binary)
{
	const struct deps *deps = &binary->deps;
	struct list ldflags = binary_ldflags(plan, binary);
	struct list inputs = link_values(&ldflags, LINK_INPUT);
	struct list names = link_values(&ldflags, LINK_LIBRARY);
	struct list in_flags = flags_values(&binary->flags, MEANS_LINK_INPUT);
	struct list nvlink = flags_values(&binary->flags, MEANS_FOR_NVLINK);
	struct found_library found;

	list_extend(&inputs, &in_flags);
	for (size_t i = 0; i < inputs.count; i++)
		binary_add_device_archive(binary, inputs.items[i]);
	for (size_t i = 0; i < deps->count; i++) {
		const struct found_library *library = &deps->libs[i];

		if (library->name && starts_with(library->name, "cuda") &&
		    library_is_nvidias(library->name))
			continue;
		binary_add_device_archive(binary, library->path);
		if (library->name && !library->file)
			list_add(&names, library->name);
	}

	struct list folders = {0};
	list_extend(&folders, &deps->folders);
	add_linker_values(&folders, &nvlink, LINK_FOLDER);
	add_linker_values(&names, &nvlink, LINK_LIBRARY);
	for (size_t i = 0; i < names.count; i++)
		if (library_find_in(&plan->toolkit, &folders,
		                    *names.items[i] == ':'
		                            ? names.items[i]
		                            : concat(":lib", names.items[i], ".a", NULL),
		                    &found))
			binary_add_device_archive(binary, found.path);
}

/* An archive is never linked, so what it needs falls to the binary that uses it. */
static void binary_take_over_libs(struct binary *binary, const struct sibling *sibling)
{
	const struct binary *library = sibling->binary;

	if (!sibling->as_archive || !sibling->linked)
		return;
	for (size_t i = 0; i < library->link.own_lib_count; i++)
		deps_append(&binary->deps, library->libs[i]);
	for (size_t i = 0; i < library->device.archives.count; i++)
		list_add_new(&binary->device.archives, library->device.archives.items[i]);
	host_words_add_runtimes(&library->link.runtime_words, &binary->link.runtime_words);
	host_words_add_runtimes(&library->link.tried_runtime_words,
	                        &binary->link.tried_runtime_words);
	binary->flags.lto |= library->flags.lto;
	if (!binary->link.cudart && library->link.cudart == CUDART_SHARED)
		binary->link.cudart = library->link.cudart;
	binary->deps.has_torch |= library->deps.has_torch;
}

static bool flags_hold(const struct flags *flags, const struct flag *flag)
{
	for (size_t i = 0; i < flags->count; i++)
		if (flags->items[i] == flag)
			return true;
	return false;
}

/* Without what its users have anyway: the flags of the whole build, and public ones. */
static struct list own_link_words(const struct plan *plan, const struct binary *binary)
{
	struct list words = {0};

	for (size_t i = 0; i < binary->flags.count; i++) {
		const struct flag *flag = binary->flags.items[i];
		enum meaning meaning = flag->option->meaning;

		if (!is_for_link(flag) || flags_hold(&plan->config.first_flags, flag) ||
		    flags_hold(&plan->config.last_flags, flag) ||
		    flags_hold(&binary->inherited, flag) || flags_hold(&binary->public_flags, flag))
			continue;
		if (meaning == MEANS_FOR_LINKER)
			list_add_all(&words, "-Xlinker", flag->value, NULL);
		else if (meaning == MEANS_FOR_COMPILER || meaning == MEANS_LINK_INPUT)
			list_add(&words, meaning == MEANS_LINK_INPUT ? flag->name : flag->value);
	}
	list_extend(&words, &binary->link.ldflags);
	return words;
}

static void archive_note_link_words(struct plan *plan, struct binary *binary)
{
	struct list words = own_link_words(plan, binary);
	struct link_options options = link_options_read(&words);

	for (size_t i = 0; i < options.count; i++) {
		list_extend(&binary->link.own_words, &options.items[i].words);
		if (link_option_is_particular(&options.items[i]) &&
		    !binary->declaration->forms[JOB_SHARED])
			notice(&plan->notices.errors,
			       "the link flags of %s have %s, which describes one linked file, and "
			       "an archive "
			       "is never linked; set it on what uses %s",
			       binary->subject, list_join(&options.items[i].words, " "),
			       binary->subject);
	}
}

static void binary_settle_libs(struct plan *plan, struct binary *binary)
{
	struct list words = binary_ldflags(plan, binary), folders = {0};
	struct list handed = flags_values(&binary->flags, MEANS_FOR_LINKER);

	for (size_t i = 0; i < handed.count; i++)
		list_add_all(&words, "-Xlinker", handed.items[i], NULL);
	list_extend(&folders, &binary->deps.folders);
	for (size_t i = 0; i < binary->sibling_count; i++) {
		if (!binary->siblings[i].as_archive)
			continue;
		list_extend(&words, &binary->siblings[i].binary->link.own_words);
		list_extend(&folders, &binary->siblings[i].binary->deps.folders);
	}
	for (size_t i = 0; i < binary->lib_count; i++)
		if (binary->libs[i].word)
			list_add(&words, binary->libs[i].word);
	add_linker_values(&folders, &words, LINK_FOLDER);

	struct list run_path = link_values(&words, LINK_RUN_PATH);
	libraries_pin(binary->libs, binary->lib_count, &folders);
	if (!binary->link.own_run_path && !plan->toolkit.cross)
		binary_report(plan, binary, "libs",
		              libraries_order_run_path(binary->libs, binary->lib_count, &run_path,
		                                       &binary->link.first_run_path));
}

void binary_finish_libs(struct plan *plan, struct binary *binary)
{
	struct deps *deps = &binary->deps;
	struct flags own = members_link_flags(binary);
	struct list folders = flags_values(&own, MEANS_LIBRARY_FOLDER);
	size_t for_compiles = deps->count;

	if (plan->toolkit.problem)
		return;
	flags_extend(&binary->flags, &own);
	list_extend(&deps->folders, &folders);
	if (!binary->link.cudart)
		binary->link.cudart = cudart_named(flags_value(&own, MEANS_RUNTIME));
	binary_add_linked(plan, binary, &own);
	/* With a runtime of its own, a binary would not see torch's errors, nor torch see its. */
	if (!binary->link.cudart && deps->has_torch)
		binary->link.cudart = CUDART_SHARED;
	binary_add_runtime_words(plan, binary);
	binary->link.own_lib_count = deps->count;
	for (size_t i = 0; i < binary->sibling_count; i++)
		binary_take_over_libs(binary, &binary->siblings[i]);
	binary->device.linked |= deps->device_link || flags_have(&binary->flags, MEANS_EXTENSIBLE);

	const char *device_runtime = flags_value(&binary->flags, MEANS_DEVICE_RUNTIME);
	if (binary->device.linked)
		binary_find_device_archives(plan, binary);
	if (binary->device.linked && !(device_runtime && equal(device_runtime, "none")))
		binary_report(plan, binary, "libs", deps_add(deps, "cudadevrt"));
	if (binary->link.cudart != CUDART_NONE)
		binary_report(plan, binary, "libs",
		              deps_add(deps, binary->link.cudart == CUDART_SHARED
		                                     ? "cudart"
		                                     : "cudart_static"));
	/* A recipe plans one member alone, so no member's compile may depend on another's flags. */
	for (size_t i = for_compiles; i < deps->count; i++)
		deps->libs[i].include = NULL;
	/* For a module, `import torch` has loaded the runtime already. */
	for (size_t i = for_compiles; deps->module && deps->has_torch && i < deps->count; i++)
		deps->libs[i].run_path = false;
	binary->libs = deps->libs;
	binary->lib_count = deps->count;
	binary_settle_libs(plan, binary);
	if (binary->declaration->forms[JOB_STATIC])
		archive_note_link_words(plan, binary);
}
