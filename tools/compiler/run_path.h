/* Where the loader is told to look for a binary's shared libraries. */
#ifndef KMK_COMPILER_RUN_PATH_H
#define KMK_COMPILER_RUN_PATH_H

#include "graph/job.h"

/*
 * The dotted name of the package that gets a wheel's libraries and images: KERNELS_PACKAGE, or the
 * innermost that the backend may choose for the first module. NULL if there is neither.
 */
const char *wheel_package(const struct request *request);

/*
 * The way from the job's output to its shared siblings, or NULL if it needs none. For a program it
 * is padded with slashes, so that an install has room for another.
 */
const char *run_path_to_siblings(const struct job *job);
/* The link flags for that way, or for the folders of its .rpath, or for its place in a wheel. */
struct list run_path_flags(const struct job *job);
/* Link flags without the run paths among them. */
struct list without_run_paths(const struct list *flags);

#endif
