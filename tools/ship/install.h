#ifndef KMK_SHIP_INSTALL_H
#define KMK_SHIP_INSTALL_H

#include "base/list.h"
#include "base/map.h"
#include "state/owner.h"

/*
 * What an install wrote: a sealed file (base/sealed.h) among the installed ones, so that it
 * outlives the build folder. Lines are "file SHA256 PATH" and "folder PATH". Paths are absolute,
 * without DESTDIR, and a link's hash is that of its target's name.
 */

#define RECEIPT_NAME "installed.txt"

struct receipt {
	struct list paths, digests; /* side by side; a path may have several */
	struct map claims;          /* the same, by path */
	struct list folders;        /* that did not exist before */
};

/* False if it is missing or damaged. What is left of a damaged one is read all the same. */
bool receipt_load(const char *path, struct receipt *receipt);
/* Dies if it cannot. */
void receipt_save(const char *path, const struct receipt *receipt);
void receipt_add(struct receipt *receipt, const char *path, const char *digest);
const struct claim *receipt_claim(const struct receipt *receipt, const char *path);
/*
 * Removes the files that are still as installed, and returns their number. `kept` has those to
 * leave, by path_real_folder.
 */
size_t receipt_remove_files(const struct receipt *receipt, const char *destdir,
                            const struct map *kept);
/* Removes the folders that are empty, and drops them from the receipt. */
void receipt_remove_folders(struct receipt *receipt, const char *destdir);

#endif
