/* Wildcards: *, ? and [...] within a name, and ** for any number of folders. */
#ifndef KMK_BASE_GLOB_H
#define KMK_BASE_GLOB_H

#include <stdbool.h>

#include "base/list.h"

bool is_glob(const char *word);
bool glob_matches(const char *pattern, const char *path);
/*
 * Adds the sorted matches. Wildcards pass over hidden names, and ** passes over links to folders
 * and the folder `avoid`, which may be NULL. `visited`, if not NULL, gains the folders searched.
 */
void glob_expand(const char *pattern, const char *avoid, struct list *matches,
                 struct list *visited);
/*
 * Adds the files in a folder at any depth, and each folder with a slash at its end, which makes its
 * stamp (base/stamp.h) that of the names in it.
 */
void add_folder_with_files(const char *folder, struct list *paths);
/* As folder_names, but each folder is read once. */
const struct list *folder_listing(const char *path);

#endif
