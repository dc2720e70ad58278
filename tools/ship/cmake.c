#include "ship/goals.h"

#include <ctype.h>
#include <string.h>

#include "base/asset.h"
#include "base/file.h"
#include "base/path.h"
#include "base/words.h"
#include "state/manifest.h"

#define CMAKE_FOLDER "cmake"

ASSET(cmake_config_template, "Config.cmake");
ASSET(cmake_target_template, "Target.cmake");
ASSET(cmake_version_template, "ConfigVersion.cmake");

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

static char *cmake_in_libdir(const char *name)
{
	return concat("${libdir}/", cmake_escaped(name), NULL);
}

/* CMake drops or splits other definitions, and puts all before any -U. Those go as options. */
static bool cmake_can_define(const char *word, const struct usage *usage)
{
	if (!starts_with(word, "-D") || strpbrk(word, BLANKS "\"#$&'(),;<>[\\]`|") ||
	    !list_has(&usage->cuda_flags, word))
		return false;
	return !list_has(&usage->c_flags,
	                 concat("-U", copy_span(word + 2, strcspn(word + 2, "=")), NULL));
}

/* SHELL: makes one item of the words, so that CMake neither drops a repeat nor parts a pair. */
static const char *cmake_options(const char *language, const struct list *words,
                                 const struct usage *usage)
{
	struct buffer text = {0};
	int brackets = 0;

	for (size_t i = 0; i < words->count; i++) {
		if (cmake_can_define(words->items[i], usage))
			continue;
		buffer_add(&text, " ");
		for (const char *c = words->items[i]; *c; c++) {
			brackets += (*c == '[') - (*c == ']');
			buffer_add(&text, strchr(BLANKS "\\'\"", *c) ? "\\\\" : "");
			buffer_add(&text, *c == '>'   ? "$<ANGLE-R>"
			                  : *c == '$' ? "$<1:$>"
			                              : cmake_escaped(copy_span(c, 1)));
		}
	}
	/* Unless an item's brackets balance, it runs on into the next, and nothing escapes them. */
	buffer_add(&text, brackets ? " -DKERNELS_MK_BRACKETS=" : "");
	for (; brackets; brackets += brackets < 0 ? 1 : -1)
		buffer_add(&text, equal(language, "CUDA")
		                          ? (brackets < 0 ? "\\\\\\\\[" : "\\\\\\\\]")
		                          : (brackets < 0 ? "[" : "]"));
	return text.size ? format("$<$<COMPILE_LANGUAGE:%s>:SHELL:%s>;", language, text.data + 1)
	                 : "";
}

/* A sibling is named by its path, from which CMake gives a run path and feeds its device link. */
static const char *cmake_libraries(const struct usage *usage)
{
	const struct list *flags = &usage->link_flags;
	struct list items = {0};

	for (size_t i = 1; i < usage->library_count; i++)
		list_add(&items, cmake_in_libdir(usage->libraries[i].file));
	for (size_t i = 0; i < flags->count; i++) {
		const char *word = flags->items[i];

		/* CMake drops repeated items, so an option and its value must be one. */
		if (equal(word, "-Xlinker") && i + 1 < flags->count)
			word = concat(word, " ", word_quote(flags->items[++i]), NULL);
		/* It knows a flag by its first characters, and hands it to the shell as it is. */
		else if (*word == '-' && strlen(word) > 2)
			word = format("%.2s%s", word, word_quote(word + 2));
		list_add(&items, cmake_escaped(word));
	}
	return list_join(&items, ";");
}

/* Only link options come before the library itself, and CMake gives each of them once. */
static const char *cmake_whole_archives(const struct usage *usage)
{
	struct buffer text = {0};

	for (size_t i = 0; i < usage->library_count; i++)
		if (usage->libraries[i].whole)
			buffer_printf(&text, " \"%s\"", cmake_in_libdir(usage->libraries[i].file));
	return buffer_text(&text);
}

static const char *cmake_target(const char *target, const struct usage *usage)
{
	const struct install_dirs *dirs = usage->dirs;
	const struct job *job = usage->libraries->job;
	struct list definitions = {0};
	struct buffer folders = {0};

	for (size_t i = 0; i < usage->header_dirs.count; i++) {
		const char *folder =
			path_fold(path_join(dirs->includedir, usage->header_dirs.items[i]));

		buffer_printf(&folders, " \"%s\"",
		              cmake_in_libdir(path_relative(dirs->libdir, folder)));
	}
	for (size_t i = 0; i < usage->include_dirs.count; i++)
		buffer_printf(&folders, " \"%s\"", cmake_escaped(usage->include_dirs.items[i]));
	for (size_t i = 0; i < usage->c_flags.count; i++)
		if (cmake_can_define(usage->c_flags.items[i], usage))
			list_add(&definitions, usage->c_flags.items[i] + 2);
	return text_filled(cmake_target_template, "@TARGET@", target, "@TYPE@",
	                   job->rule->archive ? "STATIC" : "SHARED", "@LOCATION@",
	                   cmake_in_libdir(usage->libraries->file), "@SONAME@",
	                   job->rule->archive ? "" : job->binary->soname, "@DEFINITIONS@",
	                   list_join(&definitions, ";"), "@OPTIONS@",
	                   concat(cmake_options("C", &usage->c_flags, usage),
	                          cmake_options("CXX", &usage->cxx_flags, usage),
	                          cmake_options("CUDA", &usage->cuda_flags, usage), NULL),
	                   "@LIBRARIES@", cmake_libraries(usage), "@DEVICE_LINK@",
	                   usage->device_link ? "1" : "0", " @FOLDERS@", buffer_text(&folders),
	                   " @WHOLE@", cmake_whole_archives(usage), "@STANDARD@",
	                   usage->standard ? usage->standard : "", NULL);
}

/* CMake refuses any other byte in a target's name, so it is spelt in hexadecimal. */
static const char *cmake_target_name(const char *name)
{
	struct buffer text = {0};

	for (const unsigned char *c = (const unsigned char *)name; *c; c++)
		buffer_printf(&text, isalnum(*c) || strchr("_.+-", *c) ? "%c" : "%02x", *c);
	return concat(text.data, "::", text.data, NULL);
}

void cmake_files_add(struct cmake_files *files, const struct plan *plan,
                     const struct binary *library, const struct install_dirs *dirs)
{
	struct job *job = library->jobs.shared ? library->jobs.shared : library->jobs.archive;
	const char *name = library->name, *target = cmake_target_name(name);

	if (!job_is_usable(job))
		return;

	struct usage usage = usage_of(plan, job, dirs);
	const char *targets = cmake_target(target, &usage);
	if (library->jobs.shared && library->jobs.archive && !(dirs && dirs->in_wheel)) {
		struct usage archive = usage_of(plan, library->jobs.archive, dirs);

		targets = concat(targets, cmake_target(concat(target, "_static", NULL), &archive),
		                 NULL);
	}
	list_add_all(&files->names, format("%s/%sConfig.cmake", name, name),
	             format("%s/%sConfigVersion.cmake", name, name), NULL);
	list_add(&files->texts,
	         text_filled(cmake_config_template, "@NAME@", name, "@TARGET@", target,
	                     "@NEEDS_CUDA@", usage.device_link ? "1" : "0", "@FINDS_TOOLKIT@",
	                     usage.own_toolkit ? "1" : "0", "@LIBDIR@",
	                     dirs ? path_relative(path_join(dirs->cmake, name), dirs->libdir)
	                          : "../..",
	                     "#@TARGETS@\n", targets, NULL));
	list_add(&files->texts, text_filled(cmake_version_template, "@VERSION@",
	                                    library->version ? library->version : "0", NULL));
}

static struct cmake_files cmake_files_in_build(const struct plan *plan)
{
	struct cmake_files files = {0};

	for (size_t i = 0; i < plan->binary_count; i++)
		cmake_files_add(&files, plan, plan->binaries[i], NULL);
	for (size_t i = 0; i < files.names.count; i++)
		files.names.items[i] = path_join(CMAKE_FOLDER, files.names.items[i]);
	return files;
}

/* Those whose library is gone. One that is there may be another makefile's. */
static struct list cmake_files_left_over(const struct configuration *config)
{
	struct list written = side_file_names(config), left = {0};

	for (size_t i = 0; i < written.count; i++) {
		const char *name = path_below(path_folder(written.items[i]), CMAKE_FOLDER);
		const char *stem = name ? concat(config->build, "/lib", name, NULL) : NULL;

		if (stem && !stat_cached(concat(stem, ".so", NULL))->size &&
		    !stat_cached(concat(stem, ".a", NULL))->size)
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
