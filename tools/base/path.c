#include "base/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "base/message.h"
#include "base/text.h"

char *path_join(const char *folder, const char *name)
{
	if (*name == '/' || !*folder || equal(folder, "."))
		return copy_text(name);
	return concat(folder, ends_with(folder, "/") ? "" : "/", name, NULL);
}

char *path_folder(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return copy_text(".");
	return copy_span(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
	const char *dot = strrchr(path_base(path), '.');

	return dot ? dot : path + strlen(path);
}

char *path_stem(const char *path)
{
	const char *base = path_base(path);

	return copy_span(base, (size_t)(path_extension(path) - base));
}

static char *path_rebuild(const char *path, bool fold)
{
	if (*path && *path != '.' && !strstr(path, "/.") && !strstr(path, "//") &&
	    !ends_with(path, "/"))
		return copy_text(path);

	struct list parts = list_split(path, "/"), kept = {0};
	for (size_t i = 0; i < parts.count; i++) {
		if (fold && equal(parts.items[i], "..") && kept.count &&
		    !equal(kept.items[kept.count - 1], ".."))
			kept.count--;
		else if (!equal(parts.items[i], "."))
			list_add(&kept, parts.items[i]);
	}
	return concat(*path == '/' ? "/" : kept.count ? "" : ".", list_join(&kept, "/"), NULL);
}

char *path_clean(const char *path)
{
	return path_rebuild(path, false);
}

char *path_fold(const char *path)
{
	return path_rebuild(path, true);
}

const char *working_folder(void)
{
	static const char *folder;

	if (!folder && !(folder = getcwd(NULL, 0)))
		die("cannot find the current folder: %s", strerror(errno));
	return folder;
}

char *path_absolute(const char *path)
{
	return path_clean(path_join(working_folder(), path));
}

char *path_real(const char *path)
{
	char *real = realpath(path, NULL);

	return real ? real : copy_text(path);
}

char *path_resolved(const char *path)
{
	return path_fold(path_absolute(path_real(path)));
}

char *path_real_folder(const char *path)
{
	return path_join(path_real(path_folder(path)), path_base(path));
}

const char *path_below(const char *path, const char *folder)
{
	if (equal(folder, "."))
		return *path == '/' ? NULL : path;
	const char *rest = after_prefix(path, folder);
	if (rest && equal(folder, "/"))
		return rest;
	return rest && *rest == '/' ? rest + 1 : NULL;
}

bool path_within(const char *path, const char *folder)
{
	return equal(path, folder) || path_below(path, folder);
}

char *path_relative(const char *from, const char *to)
{
	const char *up = ".";

	for (; !equal(from, to) && !equal(from, "/") && !path_below(to, from);
	     from = path_folder(from))
		up = path_join(up, "..");
	return path_clean(concat(up, "/", to + strlen(from), NULL));
}
