#include "ship/places.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/path.h"
#include "config/request.h"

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

struct install_dirs places_load(void)
{
	struct install_dirs places = {.destdir = places_variable("DESTDIR"),
	                              .package = places_package()};

	places.destdir = places.destdir ? path_clean(places.destdir) : "";
	places.prefix = places_folder("PREFIX", working_folder(), "/usr/local");
	places.bindir = places_folder("BINDIR", places.prefix, "bin");
	places.libdir = places_folder("LIBDIR", places.prefix, "lib");
	places.includedir = places_folder("INCLUDEDIR", places.prefix, "include");
	places.images = path_join(places.libdir, concat("kernels/", places.package, NULL));
	places.cmake = path_join(places.libdir, "cmake");
	places.pkgconfig = path_join(places.libdir, "pkgconfig");
	return places;
}
