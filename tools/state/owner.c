#include "state/owner.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/stamp.h"
#include "config/layout.h"
#include "graph/job.h"

static const char *link_target(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length < 0 ? NULL : copy_span(target, (size_t)length);
}

const char *owner_digest(const char *path)
{
	struct buffer bytes = {0};

	if (link_target(path))
		buffer_add(&bytes, link_target(path));
	else if (!file_read(path, &bytes))
		return NULL;

	const char *digest = sha256_hex(bytes.data, bytes.size);
	buffer_free(&bytes);
	return digest;
}

/* Those that a compiler, or a rule of the user's, puts beside ours. A program is told by its mode.
 */
static bool looks_built(const char *path)
{
	const char *name = path_base(path);

	return one_of(path_extension(name),
	              ".o .a .so .d .cubin .ptx .fatbin .gcda .gcno .dwo .su") ||
	       strstr(name, ".so.") || strstr(name, "-kmk-draft") ||
	       one_of(name, "kernels.json compile_commands.json report.html") ||
	       (!*path_extension(name) && is_program(path));
}

/* Whether a record, or the note of a side file, names it. */
static bool is_recorded(const char *build, const char *file)
{
	const char *state = layout_state(build);

	return file_exists(layout_path(state, STATE_RECORDS, job_id(file))) ||
	       file_exists(layout_path(state, STATE_WROTE, replaced(file, "/", "%")));
}

static bool tree_is_all_built(const char *build, const char *below)
{
	struct list names = folder_names(path_join(build, below));

	for (size_t i = 0; i < names.count; i++) {
		const char *file = path_join(below, names.items[i]), *path = path_join(build, file);

		/* The state folder, and our drafts. */
		if (starts_with(names.items[i], ".kmk"))
			continue;
		if (!link_target(path) && is_folder(path)
		            ? !tree_is_all_built(build, file)
		            : !looks_built(path) && !is_recorded(build, file))
			return false;
	}
	return true;
}

bool owner_has_folder(const char *build)
{
	const char *real = path_real(build);

	return !equal(real, working_folder()) && !path_below(working_folder(), real) &&
	       tree_is_all_built(build, ".");
}

bool owner_is_foreign(const char *path, const struct claim *claim)
{
	const char *target = link_target(path), *digest;

	stat_again(path);
	if (!target && !stat_cached(path)->exists)
		return false;
	if (!target && stat_cached(path)->folder)
		return true;
	if (target ? claim->link && equal(target, claim->link)
	           : claim->content > CONTENT_UNKNOWN && stamp_take(path).content == claim->content)
		return false;
	if (claim->digests.count && (digest = owner_digest(path)) &&
	    list_has(&claim->digests, digest))
		return false;
	return !claim->folder || !owner_has_folder(claim->folder);
}

static bool owner_allows(const char *path, const struct claim *claim)
{
	if (!owner_is_foreign(path, claim))
		return true;
	errno = EEXIST;
	return false;
}

bool owner_remove(const char *path, const struct claim *claim)
{
	return owner_allows(path, claim) && (unlink(path) == 0 || errno == ENOENT);
}

void owner_remove_folders(const char *root, const char *file)
{
	for (const char *at = path_folder(file); !one_of(at, ". /"); at = path_folder(at))
		rmdir(path_join(root, at));
}

bool owner_replace(const char *path, const struct claim *claim, const char *draft)
{
	bool replaced = (claim->declared || owner_allows(path, claim)) &&
	                make_folders(path_folder(path)) && rename(draft, path) == 0;
	int cause = errno;

	stat_again(path);
	errno = cause;
	return replaced;
}

/* Renamed into place, so that a running program keeps the library that it has mapped. */
bool owner_write(const char *path, const struct claim *claim, const struct buffer *bytes,
                 mode_t mode)
{
	const char *draft = partial_file_path(path);
	bool drafted = make_folders(path_folder(path)) &&
	               (mode == S_IFLNK ? symlink(bytes->data, draft) == 0
	                                : file_write(draft, bytes->data, bytes->size) &&
	                                          (!mode || chmod(draft, mode) == 0));

	if (drafted && owner_replace(path, claim, draft))
		return true;
	int cause = errno;
	unlink(draft);
	errno = cause;
	return false;
}
