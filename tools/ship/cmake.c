#include "ship/cmake.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "compiler/flag_words.h"
#include "ship/consumer.h"
#include "state/side_file.h"

#define CMAKE_LIBDIR "${_kernels_mk_libdir}"

static const char cmake_version_rule[] =
	"set(PACKAGE_VERSION_COMPATIBLE FALSE)\n"
	"string(REGEX MATCH \"^[0-9]+\" major \"${PACKAGE_VERSION}\")\n"
	"if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)\n"
	"  return()\n"
	"elseif(PACKAGE_FIND_VERSION_RANGE)\n"
	"  if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX OR\n"
	"     (PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX AND\n"
	"      PACKAGE_FIND_VERSION_RANGE_MAX MATCHES \"INCLUDE\"))\n"
	"    set(PACKAGE_VERSION_COMPATIBLE TRUE)\n"
	"  endif()\n"
	"elseif(major EQUAL PACKAGE_FIND_VERSION_MAJOR)\n"
	"  # The soname changes with the first number, and so does compatibility.\n"
	"  set(PACKAGE_VERSION_COMPATIBLE TRUE)\n"
	"endif()\n"
	"if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)\n"
	"  set(PACKAGE_VERSION_EXACT TRUE)\n"
	"endif()\n";

/* What a target asks of its users. Each item is escaped already. */
struct cmake_usage {
	struct list folders, definitions, options, links;
};

/* As text in a quoted argument that is then read as a list, and for generator expressions. */
static char *cmake_escaped(const char *text)
{
	struct buffer escaped = {0};

	for (const char *c = text; *c; c++)
		if (*c == '$' && c[1] == '<')
			buffer_add(&escaped, "$<1:$>");
		else
			buffer_printf(&escaped, "%s%c", strchr("\\\"$;", *c) ? "\\" : "", *c);
	return buffer_text(&escaped);
}

/* SHELL: keeps CMake from dropping a word that it has seen before. */
static void cmake_add_option(struct cmake_usage *usage, const char *languages, const char *words)
{
	struct buffer text = {0};

	for (const char *c = words; *c; c++)
		buffer_add(&text, *c == '>'   ? "$<ANGLE-R>"
		                  : *c == ',' ? "$<COMMA>"
		                  : *c == '$' ? "$<1:$>"
		                              : cmake_escaped(copy_span(c, 1)));
	list_add(&usage->options,
	         format("$<$<COMPILE_LANGUAGE:%s>:SHELL:%s>", languages, text.data));
}

/* CMake drops a definition that takes arguments or holds a #, so such a one goes as an option. */
static bool cmake_can_define(const char *definition)
{
	return definition[strcspn(definition, "(=")] != '(' && !strchr(definition, '#');
}

static void cmake_add_host_flags(struct cmake_usage *usage, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		struct cpp_option option = cpp_option_at(words, i);
		bool is_macro = option.kind == CPP_DEFINE || option.kind == CPP_UNDEFINE;
		const char *word =
			is_macro ? concat(option.name, option.value, NULL) : words->items[i];

		if (option.kind == CPP_FOLDER ||
		    (option.kind == CPP_SYSTEM_FOLDER && option.words == 2)) {
			/* CMake refuses a folder that does not exist. */
			if (is_folder(option.value))
				list_add_new(&usage->folders, cmake_escaped(option.value));
		} else if (option.kind == CPP_DEFINE && cmake_can_define(option.value)) {
			list_add(&usage->definitions, cmake_escaped(option.value));
		} else if (option.kind == CPP_INCLUDE && option.words == 2) {
			cmake_add_option(usage, "C,CXX,CUDA",
			                 concat("-include ", word_quote(option.value), NULL));
		} else {
			cmake_add_option(usage, "C,CXX", word_quote(word));
			cmake_add_option(usage, "CUDA",
			                 word_quote(option.kind == CPP_UNDEFINE
			                                    ? word
			                                    : flag_passed_on("-Xcompiler", word)));
			option.words = is_macro ? option.words : 1;
		}
		i += option.words - 1;
	}
}

/* Those of the .public_flags that mean nothing to the host compiler. */
static void cmake_add_nvcc_flags(struct cmake_usage *usage, const struct flags *flags)
{
	for (size_t i = 0; i < flags->count; i++) {
		enum meaning meaning = flags->items[i]->option->meaning;
		struct flags one = {.items = &flags->items[i], .count = 1};

		if (meaning != MEANS_PLAIN && meaning != MEANS_FOR_STEP)
			continue;

		struct list words = flag_words_for_nvcc(&one, NULL, NVCC_COMPILES);
		if (words.count)
			cmake_add_option(usage, "CUDA", words_join(&words));
	}
	if (flags->standard)
		cmake_add_option(usage, "CUDA", concat("-std=", flags->standard, NULL));
}

static char *cmake_beside(const char *file)
{
	return concat(CMAKE_LIBDIR "/", cmake_escaped(file), NULL);
}

static void cmake_add_headers(struct cmake_usage *usage, const struct plan *plan,
                              const struct binary *library, const struct install_dirs *places)
{
	struct list own = consumer_header_includes(library);
	struct list toolkit = consumer_toolkit_includes(plan, library);

	if (!places)
		cmake_add_host_flags(usage, &own);
	else if (own.count)
		list_add_new(&usage->folders,
		             cmake_beside(path_relative(places->libdir, places->includedir)));
	cmake_add_host_flags(usage, &toolkit);
}

/* CMake knows a link flag by its first characters, and hands it to the shell as it is. */
static const char *cmake_link_flag(const char *flag)
{
	return strlen(flag) > 2 ? format("%.2s%s", flag, word_quote(flag + 2)) : flag;
}

/* A sibling is named by its path, from which CMake gives a run path and feeds its device link. */
static void cmake_add_links(struct cmake_usage *usage, const struct job *job)
{
	const struct binary *library = job->binary;
	struct list words = consumer_dependencies(job);

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i],
			   *link = *word == '-' ? cmake_link_flag(word) : word;

		/* CMake drops repeated items, so an option and its value must be one. */
		if (equal(word, "-Xlinker") && i + 1 < words.count)
			link = concat(word, " ", word_quote(words.items[++i]), NULL);
		link = cmake_escaped(link);
		for (size_t j = 0; j < library->sibling_count; j++) {
			const struct sibling *sibling = &library->siblings[j];
			const struct job *form = sibling->as_archive ? sibling->binary->archive
			                                             : sibling->binary->shared;

			if (equal(word, consumer_own_flag(form)))
				link = cmake_beside(form->file);
		}
		list_add(&usage->links, link);
	}
}

/* Whether the archive, or one that it brings, leaves the device link to its user. */
static bool cmake_needs_device_link(const struct job *job)
{
	const struct binary *library = job->binary;
	bool open = library->open;

	for (size_t i = 0; i < library->sibling_count && !library->device_link_job; i++)
		open = open ||
		       (library->siblings[i].as_archive && library->siblings[i].binary->open);
	return open && job->rule->archive;
}

static struct cmake_usage cmake_usage_of(const struct plan *plan, const struct job *job,
                                         const struct install_dirs *places)
{
	const struct binary *library = job->binary;
	struct list flags = consumer_public_flags(library, places);
	struct cmake_usage usage = {0};

	cmake_add_headers(&usage, plan, library, places);
	for (size_t i = 0; i < library->sibling_count; i++)
		cmake_add_headers(&usage, plan, library->siblings[i].binary, places);
	cmake_add_host_flags(&usage, &flags);
	cmake_add_nvcc_flags(&usage, &library->inherited);
	cmake_add_nvcc_flags(&usage, &library->public_flags);
	if (cmake_needs_device_link(job))
		cmake_add_option(&usage, "CUDA", "-rdc=true");
	cmake_add_links(&usage, job);
	return usage;
}

static void cmake_add_property(struct buffer *text, const char *name, const struct list *items)
{
	if (items->count)
		buffer_printf(text, "\n  %s \"%s\"", name, list_join(items, ";"));
}

static void cmake_add_target(struct buffer *text, const struct job *job, const char *target,
                             const struct cmake_usage *usage)
{
	buffer_printf(text,
	              "\nadd_library(\"%s\" %s IMPORTED)\n"
	              "set_target_properties(\"%s\" PROPERTIES\n  IMPORTED_LOCATION \"%s\"",
	              target, job->rule->archive ? "STATIC" : "SHARED", target,
	              cmake_beside(job->installed_as && !strchr(job->installed_as, '/')
	                                   ? job->installed_as
	                                   : job->file));
	if (!job->rule->archive)
		buffer_printf(text, "\n  IMPORTED_SONAME \"%s\"", job->binary->soname);
	if (cmake_needs_device_link(job))
		buffer_add(text, "\n  IMPORTED_LINK_INTERFACE_LANGUAGES CUDA\n  "
		                 "CUDA_SEPARABLE_COMPILATION ON");
	cmake_add_property(text, "INTERFACE_INCLUDE_DIRECTORIES", &usage->folders);
	cmake_add_property(text, "INTERFACE_COMPILE_DEFINITIONS", &usage->definitions);
	cmake_add_property(text, "INTERFACE_COMPILE_OPTIONS", &usage->options);
	cmake_add_property(text, "INTERFACE_LINK_LIBRARIES", &usage->links);
	buffer_add(text, ")\n");
}

static char *cmake_config(const struct plan *plan, const struct binary *library,
                          const struct install_dirs *places)
{
	const char *name = library->name, *target = concat(name, "::", name, NULL);
	const struct job *forms[] = {library->shared, library->archive};
	struct buffer text = {0};

	buffer_printf(&text, "# Written by kernels.mk.\nif(TARGET \"%s\")\n  return()\nendif()\n",
	              target);
	if (!library->shared && cmake_needs_device_link(library->archive))
		buffer_printf(&text,
		              "if(NOT CMAKE_CUDA_COMPILER_LOADED)\n  set(\"%s_FOUND\" FALSE)\n"
		              "  set(\"%s_NOT_FOUND_MESSAGE\"\n"
		              "    \"it needs a device link; add CUDA to the languages of the "
		              "project\")\n"
		              "  return()\nendif()\n",
		              name, name);
	buffer_printf(&text,
	              "get_filename_component(_kernels_mk_libdir "
	              "\"${CMAKE_CURRENT_LIST_DIR}/%s\" REALPATH)\n",
	              places ? path_relative(path_join(places->cmake, name), places->libdir)
	                     : "../..");
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if (!forms[i])
			continue;

		struct cmake_usage usage = cmake_usage_of(plan, forms[i], places);
		cmake_add_target(&text, forms[i],
		                 i && forms[0] ? concat(target, "_static", NULL) : target, &usage);
	}
	buffer_add(&text, "unset(_kernels_mk_libdir)\n");
	return text.data;
}

void cmake_files_add(struct cmake_files *files, const struct plan *plan,
                     const struct binary *library, const struct install_dirs *places)
{
	const char *stem = format(CMAKE_FOLDER "/%s/%sConfig", library->name, library->name);

	if (!consumer_can_use(library->shared ? library->shared : library->archive))
		return;
	list_add_all(&files->names, concat(stem, ".cmake", NULL),
	             concat(stem, "Version.cmake", NULL), NULL);
	list_add_all(&files->texts, cmake_config(plan, library, places),
	             format("# Written by kernels.mk.\nset(PACKAGE_VERSION \"%s\")\n%s",
	                    library->version ? library->version : "0", cmake_version_rule),
	             NULL);
}

static struct cmake_files cmake_files_in_build(const struct plan *plan)
{
	struct cmake_files files = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		cmake_files_add(&files, plan, plan->binaries[i], NULL);
	return files;
}

/* Those whose library is gone. One that is there may be another makefile's. */
static struct list cmake_files_left_over(const struct configuration *config)
{
	struct list written = side_file_names(config), left = {0};

	for (size_t i = 0; i < written.count; i++) {
		const char *name = path_below(path_folder(written.items[i]), CMAKE_FOLDER);
		const char *stem = name ? concat(config->build, "/lib", name, NULL) : NULL;

		if (stem && !sight(concat(stem, ".so", NULL))->size &&
		    !sight(concat(stem, ".a", NULL))->size)
			list_add(&left, written.items[i]);
	}
	return left;
}

bool cmake_files_are_current(const struct plan *plan)
{
	struct cmake_files files = cmake_files_in_build(plan);

	for (size_t i = 0; i < files.names.count; i++) {
		const char *name = files.names.items[i],
			   *text = file_text(path_join(plan->config.build, name));

		if (!(text && equal(text, files.texts.items[i])) &&
		    !side_file_is_foreign(&plan->config, name))
			return false;
	}
	return !cmake_files_left_over(&plan->config).count;
}

void cmake_files_write(const struct plan *plan)
{
	struct cmake_files files = cmake_files_in_build(plan);
	struct list left = cmake_files_left_over(&plan->config);

	for (size_t i = 0; i < left.count; i++)
		side_file_remove(&plan->config, left.items[i]);
	for (size_t i = 0; i < files.names.count; i++)
		side_file_store(&plan->config, files.names.items[i], files.texts.items[i], 0);
}
