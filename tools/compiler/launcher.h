/* Putting a cache, or any other command, before the compiler. */
#ifndef KMK_COMPILER_LAUNCHER_H
#define KMK_COMPILER_LAUNCHER_H

#include "graph/job.h"

bool launcher_is(const struct configuration *config, const char *program);
/*
 * Adds the variables that ccache needs to give right results. `files` are the project's files in
 * the compile, and `needed` is a hash of the content of its .needs.
 */
void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment);

#endif
