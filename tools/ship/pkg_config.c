/* The file by which pkg-config finds an installed library. */
#include <string.h>

#include "base/asset.h"
#include "base/message.h"
#include "base/path.h"
#include "base/words.h"
#include "ship/usage.h"

ASSET(pc_file_template, "library.pc");

/* pkg-config and pkgconf differ on every way to write a dollar. */
static const char *pc_file_escaped(const char *word, const char *what)
{
	struct buffer text = {0};

	if (strchr(word, '$'))
		die("%s is %s, and a .pc file cannot hold a $; take that out", what,
		    word_quote(word));
	for (; *word; word++)
		buffer_printf(&text, "%s%c", strchr(" \t#'\"\\", *word) ? "\\" : "", *word);
	return buffer_text(&text);
}

/* By way of the variable that stands for `base`, if the folder lies there. */
static const char *pc_file_folder(const char *variable, const char *base, const char *folder,
                                  const char *what)
{
	const char *below = path_below(folder, base);

	if (equal(folder, base))
		return variable;
	return below ? path_join(variable, pc_file_escaped(below, what))
	             : pc_file_escaped(folder, what);
}

static const char *pc_file_flags(const struct list *flags)
{
	struct buffer text = {0};

	for (size_t i = 0; i < flags->count; i++)
		buffer_printf(&text, " %s", pc_file_escaped(flags->items[i], "a library's flag"));
	return buffer_text(&text);
}

/* /usr/local/lib is not among them: it is searched only after ldconfig has run, if at all. */
static bool pc_file_loader_searches(const char *folder)
{
	folder += starts_with(folder, "/usr/") ? strlen("/usr") : 0;
	return one_of(folder, "/lib /lib64") ||
	       (equal(path_folder(folder), "/lib") && strstr(folder, "-linux-"));
}

/* From the library of that number on. */
static const char *pc_file_libs(const struct usage *usage, size_t first)
{
	struct list flags = {0};

	usage_add_library_flags(usage, first, &flags);
	list_extend(&flags, &usage->link_flags);
	return pc_file_flags(&flags);
}

char *pc_file_text(const struct plan *plan, const struct binary *library,
                   const struct install_dirs *dirs)
{
	struct usage usage = usage_of(
		plan, library->jobs.shared ? library->jobs.shared : library->jobs.archive, dirs);
	struct list flags = usage_compile_flags(&usage);
	struct buffer cflags = {0}, libs = {0};
	const char *prefix =
		dirs->in_wheel
			? path_join("${pcfiledir}", path_relative(dirs->pkgconfig, dirs->prefix))
			: pc_file_escaped(dirs->prefix, "PREFIX");
	const char *libdir = pc_file_folder("${prefix}", dirs->prefix, dirs->libdir, "LIBDIR");

	if (dirs->in_wheel && strchr(list_join(&flags, " "), '$')) {
		warn("the wheel has no %s.pc, since such a file cannot hold the $ in its flags",
		     library->name);
		return NULL;
	}
	for (size_t i = 0; i < usage.header_dirs.count; i++)
		buffer_printf(&cflags, " -I%s",
		              pc_file_folder("${includedir}", ".", usage.header_dirs.items[i],
		                             "a folder of headers"));
	buffer_add(&cflags, pc_file_flags(&flags));
	buffer_add(&libs, pc_file_libs(&usage, 0));
	if (usage.run_path && !pc_file_loader_searches(dirs->libdir))
		buffer_add(&libs, strchr(dirs->libdir, ',') ? " -Xlinker -rpath=${libdir}"
		                                            : " -Wl,-rpath,${libdir}");
	if (library->jobs.shared && library->jobs.archive && !dirs->in_wheel) {
		usage = usage_of(plan, library->jobs.archive, dirs);
		buffer_printf(&libs, "\nLibs.private:%s", pc_file_libs(&usage, 1));
	}
	return text_filled(
		pc_file_template, "@PREFIX@", prefix, "@LIBDIR@", libdir, "@INCLUDEDIR@",
		pc_file_folder("${prefix}", dirs->prefix, dirs->includedir, "INCLUDEDIR"),
		"@KERNELSDIR@",
		pc_file_folder("${libdir}", dirs->libdir, dirs->images, "KERNELS_PACKAGE"),
		"@NAME@", library->name, "@VERSION@", library->version ? library->version : "0",
		"@CFLAGS@", cflags.data, "@LIBS@", libs.data, NULL);
}
