#include "base/glob.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"

struct folder_entries {
	struct list names;
	struct list folders; /* the names that are real folders */
	struct list links;
};

struct glob_walk {
	struct list parts, matches, *visited;
	const char *avoid;
};

bool is_glob(const char *word)
{
	return strpbrk(word, "*?[") != NULL;
}

static const struct folder_entries *listing_of(const char *path)
{
	static struct map listings;
	struct folder_entries *listing = map_get(&listings, path);

	if (listing)
		return listing;
	listing = allocate(sizeof(*listing));
	map_put(&listings, path, listing);

	DIR *folder = opendir(path);
	if (!folder)
		return listing;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = copy_text(entry->d_name);
		int type = entry->d_type;
		struct stat info;

		if (equal(name, ".") || equal(name, ".."))
			continue;
		if (type == DT_UNKNOWN && lstat(path_join(path, name), &info) == 0)
			type = IFTODT(info.st_mode);
		list_add(&listing->names, name);
		if (type == DT_DIR || type == DT_LNK)
			list_add(type == DT_DIR ? &listing->folders : &listing->links, name);
	}
	closedir(folder);
	return listing;
}

const struct list *folder_listing(const char *path)
{
	return &listing_of(path)->names;
}

/* A last part such as "**.cu" is read as any folders, then "*.cu". */
static struct list glob_parts(const char *pattern)
{
	struct list parts = list_split(pattern, "/");
	const char *last = parts.count ? parts.items[parts.count - 1] : "";

	if (starts_with(last, "**")) {
		parts.items[parts.count - 1] = "**";
		list_add(&parts, last + strspn(last, "*") - 1);
	}
	return parts;
}

/* After a mismatch, only the latest ** needs to take one more folder. */
static bool parts_match(const struct list *parts, const struct list *names)
{
	size_t part = 0, name = 0, retry_part = 0, retry_name = 0;

	while (name < names->count) {
		if (part < parts->count && equal(parts->items[part], "**")) {
			retry_part = ++part;
			retry_name = name;
		} else if (part < parts->count &&
		           fnmatch(parts->items[part], names->items[name], FNM_PERIOD) == 0) {
			part++;
			name++;
		} else if (retry_part) {
			part = retry_part;
			name = ++retry_name;
		} else {
			return false;
		}
	}
	return part == parts->count;
}

bool glob_matches(const char *pattern, const char *path)
{
	if (!is_glob(pattern))
		return equal(pattern, path);

	struct list parts = glob_parts(pattern), names = list_split(path, "/");
	return (*pattern == '/') == (*path == '/') && parts_match(&parts, &names);
}

static void glob_step(struct glob_walk *walk, const char *folder, size_t at)
{
	const char *part = walk->parts.items[at];
	bool last = at + 1 == walk->parts.count;

	if (!is_glob(part) && !last) {
		glob_step(walk, path_join(folder, part), at + 1);
		return;
	}
	if (walk->visited)
		list_add(walk->visited, folder);

	const struct folder_entries *listing = listing_of(folder);
	if (equal(part, "**")) {
		glob_step(walk, folder, at + 1);
		for (size_t i = 0; i < listing->folders.count; i++) {
			const char *below = path_join(folder, listing->folders.items[i]);

			if (*listing->folders.items[i] != '.' &&
			    !(walk->avoid && equal(below, walk->avoid)))
				glob_step(walk, below, at);
		}
		return;
	}
	for (size_t i = 0; i < listing->names.count; i++) {
		const char *name = listing->names.items[i];

		if (fnmatch(part, name, FNM_PERIOD) != 0)
			continue;
		if (last)
			list_add(&walk->matches, path_join(folder, name));
		else if (list_has(&listing->folders, name) || list_has(&listing->links, name))
			glob_step(walk, path_join(folder, name), at + 1);
	}
}

void glob_expand(const char *pattern, const char *avoid, struct list *matches, struct list *visited)
{
	struct glob_walk walk = {glob_parts(pattern), {0}, visited, avoid};

	if (walk.parts.count)
		glob_step(&walk, *pattern == '/' ? "/" : ".", 0);
	list_sort(&walk.matches);
	list_extend(matches, &walk.matches);
}

void add_folder_with_files(const char *folder, struct list *paths)
{
	const struct folder_entries *listing = listing_of(folder);

	list_add(paths, concat(path_clean(folder), "/", NULL));
	for (size_t i = 0; i < listing->names.count; i++) {
		const char *name = listing->names.items[i], *path = path_join(folder, name);

		if (*name != '.' && list_has(&listing->folders, name))
			add_folder_with_files(path, paths);
		else if (*name != '.')
			list_add(paths, path_clean(path));
	}
}
