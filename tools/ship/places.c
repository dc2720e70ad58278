#include "ship/places.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/words.h"
#include "ship/consumer.h"

#define PLACES_COMMON_NAMES "src source csrc cuda gpu kernel kernels lib native build"

/* NULL if it is unset. */
static const char *places_variable(const char *name)
{
	const char *value = trimmed(getenv(name) ? getenv(name) : "");

	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c) || *c == '\\')
			die("%s has a backslash or a control character; choose another folder",
			    name);
	/* Only some shells expand the tilde in PREFIX=~/x. */
	if ((equal(value, "~") || starts_with(value, "~/")) && getenv("HOME"))
		return concat(getenv("HOME"), value + 1, NULL);
	return *value ? value : NULL;
}

static const char *places_folder(const char *name, const char *base, const char *preset)
{
	const char *value = places_variable(name);

	return path_fold(path_join(base, value ? value : preset));
}

/* A tarball's folder ends in its version, and the next release is the same package. */
static const char *places_folder_name(const char *folder)
{
	char *name = copy_text(path_base(folder));

	for (char *c = name; *c; c++)
		if (c > name && *c == '-' && isdigit((unsigned char)c[1 + (c[1] == 'v')]))
			return copy_span(name, (size_t)(c - name));
	return name;
}

static const char *places_package(void)
{
	const char *name = request_value("KERNELS_PACKAGE");

	if (!name) {
		const char *parent = places_folder_name(path_folder(working_folder()));

		name = places_folder_name(working_folder());
		if (one_of(name, PLACES_COMMON_NAMES) && *parent)
			name = concat(parent, "-", name, NULL);
	}
	if (!*name || one_of(name, ". ..") || strpbrk(name, "/\n"))
		die("'%s' cannot name the installed folder; set KERNELS_PACKAGE to a plain name",
		    name);
	return name;
}

struct places places_load(void)
{
	struct places places = {.destdir = places_variable("DESTDIR"), .package = places_package()};

	places.destdir = places.destdir ? path_clean(places.destdir) : "";
	places.prefix = places_folder("PREFIX", working_folder(), "/usr/local");
	places.bindir = places_folder("BINDIR", places.prefix, "bin");
	places.libdir = places_folder("LIBDIR", places.prefix, "lib");
	places.includedir = places_folder("INCLUDEDIR", places.prefix, "include");
	places.images = path_join(places.libdir, concat("kernels/", places.package, NULL));
	return places;
}

/* pkg-config and pkgconf differ on every way to write a dollar. */
static const char *places_escaped(const char *word, const char *what)
{
	struct buffer text = {0};

	if (strchr(word, '$'))
		die("%s is %s, and a .pc file cannot hold a $; choose another folder", what,
		    word_quote(word));
	for (; *word; word++)
		buffer_printf(&text, "%s%c", strchr(" #'\"\\", *word) ? "\\" : "", *word);
	return buffer_text(&text);
}

static const char *places_from_prefix(const struct places *places, const char *folder,
                                      const char *what)
{
	const char *below = path_below(folder, places->prefix);

	return concat(below ? "${prefix}/" : "", places_escaped(below ? below : folder, what),
	              NULL);
}

static void places_add_flags(struct buffer *text, const struct list *flags)
{
	for (size_t i = 0; i < flags->count; i++)
		buffer_printf(text, " %s", places_escaped(flags->items[i], "a library's flag"));
	buffer_add(text, "\n");
}

/* /usr/local/lib is not among them: it is searched only after ldconfig has run, if at all. */
static bool places_loader_searches(const char *folder)
{
	folder += starts_with(folder, "/usr/") ? strlen("/usr") : 0;
	return one_of(folder, "/lib /lib64") ||
	       (equal(path_folder(folder), "/lib") && strstr(folder, "-linux-"));
}

char *places_pkg_config(const struct places *places, const struct plan *plan,
                        const struct binary *library)
{
	const struct job *linked = library->shared ? library->shared : library->archive;
	struct list includes = consumer_toolkit_includes(plan, library);
	struct list flags = consumer_dependencies(linked);
	struct list public_flags = consumer_public_flags(library, true);
	struct buffer text = {0};

	buffer_printf(&text, "prefix=%s\n", places_escaped(places->prefix, "PREFIX"));
	buffer_printf(&text, "libdir=%s\nincludedir=%s\nkernelsdir=${libdir}/kernels/%s\n\n",
	              places_from_prefix(places, places->libdir, "LIBDIR"),
	              places_from_prefix(places, places->includedir, "INCLUDEDIR"),
	              places_escaped(places->package, "KERNELS_PACKAGE"));
	buffer_printf(&text, "Name: %s\nDescription: The %s CUDA library\nVersion: %s\n",
	              library->name, library->name, library->version ? library->version : "0");
	buffer_add(&text, "Cflags: -I${includedir}");
	list_extend(&includes, &public_flags);
	places_add_flags(&text, &includes);
	buffer_printf(&text, "Libs: -L${libdir} -l%s", library->name);
	if ((library->shared || binary_has_shared_sibling(library)) &&
	    !places_loader_searches(places->libdir))
		buffer_add(&text, strchr(places->libdir, ',') ? " -Xlinker -rpath=${libdir}"
		                                              : " -Wl,-rpath,${libdir}");
	places_add_flags(&text, &flags);
	if (library->shared && library->archive) {
		flags = consumer_dependencies(library->archive);
		buffer_add(&text, "Libs.private:");
		places_add_flags(&text, &flags);
	}
	return text.data;
}
