/* Where the loader is told to look for a binary's shared libraries. */
#ifndef KMK_COMPILER_RUN_PATH_H
#define KMK_COMPILER_RUN_PATH_H

#include "graph/job.h"

/*
 * The folders for the job's link: its .rpath, or the way from the output to its shared siblings.
 * For a program, that way is padded with slashes, so that an install has room for another.
 */
struct list run_path_of(const struct job *job);
/* That way alone, or NULL if the output has none. */
const char *run_path_to_siblings(const struct job *job);
/* The link flags for those folders. */
struct list run_path_flags(const struct job *job);
/* Link flags without the run paths among them. */
struct list without_run_paths(const struct list *flags);

#endif
