#include "ship/pkg_config.h"

#include <string.h>

#include "base/path.h"
#include "base/words.h"
#include "ship/consumer.h"

/* pkg-config and pkgconf differ on every way to write a dollar. */
static const char *pc_file_escaped(const char *word, const char *what)
{
	struct buffer text = {0};

	if (strchr(word, '$'))
		die("%s is %s, and a .pc file cannot hold a $; choose another folder", what,
		    word_quote(word));
	for (; *word; word++)
		buffer_printf(&text, "%s%c", strchr(" #'\"\\", *word) ? "\\" : "", *word);
	return buffer_text(&text);
}

static const char *pc_file_from_prefix(const struct install_dirs *places, const char *folder,
                                       const char *what)
{
	const char *below = path_below(folder, places->prefix);

	return concat(below ? "${prefix}/" : "", pc_file_escaped(below ? below : folder, what),
	              NULL);
}

static void pc_file_add_flags(struct buffer *text, const struct list *flags)
{
	for (size_t i = 0; i < flags->count; i++)
		buffer_printf(text, " %s", pc_file_escaped(flags->items[i], "a library's flag"));
	buffer_add(text, "\n");
}

/* /usr/local/lib is not among them: it is searched only after ldconfig has run, if at all. */
static bool pc_file_loader_searches(const char *folder)
{
	folder += starts_with(folder, "/usr/") ? strlen("/usr") : 0;
	return one_of(folder, "/lib /lib64") ||
	       (equal(path_folder(folder), "/lib") && strstr(folder, "-linux-"));
}

char *pc_file_text(const struct install_dirs *places, const struct plan *plan,
                   const struct binary *library)
{
	const struct job *linked = library->shared ? library->shared : library->archive;
	struct list includes = consumer_toolkit_includes(plan, library);
	struct list flags = consumer_dependencies(linked);
	struct list public_flags = consumer_public_flags(library, true);
	struct buffer text = {0};

	buffer_printf(&text, "prefix=%s\n",
	              places->in_wheel ? "${pcfiledir}/../.."
	                               : pc_file_escaped(places->prefix, "PREFIX"));
	buffer_printf(&text, "libdir=%s\nincludedir=%s\nkernelsdir=${libdir}/kernels/%s\n\n",
	              pc_file_from_prefix(places, places->libdir, "LIBDIR"),
	              pc_file_from_prefix(places, places->includedir, "INCLUDEDIR"),
	              pc_file_escaped(places->package ? places->package : "", "KERNELS_PACKAGE"));
	buffer_printf(&text, "Name: %s\nDescription: The %s CUDA library\nVersion: %s\n",
	              library->name, library->name, library->version ? library->version : "0");
	buffer_add(&text, "Cflags: -I${includedir}");
	list_extend(&includes, &public_flags);
	pc_file_add_flags(&text, &includes);
	buffer_printf(&text, "Libs: -L${libdir} -l%s", library->name);
	if ((library->shared || binary_has_shared_sibling(library)) &&
	    !pc_file_loader_searches(places->libdir))
		buffer_add(&text, strchr(places->libdir, ',') ? " -Xlinker -rpath=${libdir}"
		                                              : " -Wl,-rpath,${libdir}");
	pc_file_add_flags(&text, &flags);
	if (library->shared && library->archive) {
		flags = consumer_dependencies(library->archive);
		buffer_add(&text, "Libs.private:");
		pc_file_add_flags(&text, &flags);
	}
	return text.data;
}
