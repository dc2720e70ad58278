/* Putting a cache, or any other command, before the compiler. */
#ifndef KMK_COMPILER_LAUNCHER_H
#define KMK_COMPILER_LAUNCHER_H

#include "graph/job.h"

/*
 * The program before the job's compiler, as "ccache", or NULL. It is KERNELS_LAUNCHER, or a cache
 * that NVCC leads to: as its first word, or through a link named nvcc.
 */
const char *launcher_name(const struct job *job);
bool launcher_is(const struct job *job, const char *program);
/* Whether NVCC is a program or script that may do anything besides start the toolkit's nvcc. */
bool nvcc_is_wrapped(const struct toolkit *toolkit);
/*
 * Adds the variables that ccache needs to give right results. `files` are the project's files in
 * the compile, and `needed` is a hash of the content of its .needs.
 */
void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment);

#endif
