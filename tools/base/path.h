/* File names. */
#ifndef KMK_BASE_PATH_H
#define KMK_BASE_PATH_H

#include <stdbool.h>

/* An absolute name, or one joined to ".", comes back as it is. */
char *path_join(const char *folder, const char *name);
/* "." for a bare name. */
char *path_folder(const char *path);
const char *path_base(const char *path);
/* From the base name's last dot on, or "". */
const char *path_extension(const char *path);
/* The base name without its extension. */
char *path_stem(const char *path);
/* Drops "." parts and repeated or trailing slashes. */
char *path_clean(const char *path);
/* Also folds "x/..", without looking at the disk. */
char *path_fold(const char *path);
char *path_absolute(const char *path);
/* With links resolved; the path itself if it does not exist. */
char *path_real(const char *path);
/* Absolute, and without links or "..". The file need not exist. */
char *path_resolved(const char *path);
/* As path_real for the folder alone, so that a link keeps its own name. */
char *path_real_folder(const char *path);
/* What follows `folder/` in the path, or NULL. */
const char *path_below(const char *path, const char *folder);
/* Whether the path is that folder, or lies below it. */
bool path_within(const char *path, const char *folder);
/* The way from one folder to a path, both absolute and folded. It does not look at the disk. */
char *path_relative(const char *from, const char *to);
const char *working_folder(void);

#endif
