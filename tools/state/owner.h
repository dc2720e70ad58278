/*
 * The one place that removes or replaces a file where the user's own files may be: in the build
 * folder outside .kmk, and under an install prefix. Each call brings its evidence that the file
 * is ours, and a file that the evidence does not cover is left alone.
 */
#ifndef KMK_STATE_OWNER_H
#define KMK_STATE_OWNER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/list.h"
#include "base/text.h"

/* What we know of the file that we last wrote under a name. A zeroed claim covers nothing. */
struct claim {
	uint64_t content;    /* its stamp's content, or 0 */
	struct list digests; /* or its SHA-256; that of a symbolic link is of its target's name */
	const char *link;    /* or the name that it pointed to */
	/*
	 * The build folder that we wrote it in. If that folder is ours alone, a file that has
	 * changed since is taken for a damaged output, and is still ours.
	 */
	const char *folder;
	bool declared; /* the makefile names it as an output, so a new product may replace it */
};

/* Whether a build folder holds nothing but what builds write. It reads the whole tree. */
bool owner_has_folder(const char *build);
/* Whether a file is there that the claim does not cover. */
bool owner_is_foreign(const char *path, const struct claim *claim);
/* True if the file is gone. False leaves EEXIST in errno for a foreign file. */
bool owner_remove(const char *path, const struct claim *claim);
/* After the removal of `file`, relative to `root`, removes the emptied folders between the two. */
void owner_remove_folders(const char *root, const char *file);
/* Renames `draft` to `path`, making missing folders. Fails as owner_remove does. */
bool owner_replace(const char *path, const struct claim *claim, const char *draft);
/*
 * As owner_replace, for a file with these bytes, or for a link to them if `mode` is S_IFLNK.
 * A mode of 0 leaves the permissions to the umask.
 */
bool owner_write(const char *path, const struct claim *claim, const struct buffer *bytes,
                 mode_t mode);
/* What a claim's digests are compared with; NULL if nothing can be read there. */
const char *owner_digest(const char *path);

#endif
