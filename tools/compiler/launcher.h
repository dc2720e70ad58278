/* Putting a cache, or any other command, before the compiler. */
#ifndef KMK_COMPILER_LAUNCHER_H
#define KMK_COMPILER_LAUNCHER_H

#include "graph/job.h"

/* Whether KERNELS_LAUNCHER is sccache, which goes before single steps: see run/sccache.h. */
bool launcher_takes_steps(const struct configuration *config);
/* Adds any other KERNELS_LAUNCHER, as the start of a command. */
void launcher_begin(struct command *command, const struct configuration *config);
/*
 * The program before the job's compiler, as "ccache", or NULL. It is that launcher, or a cache
 * that NVCC leads to: as its first word, or through a link named nvcc.
 */
const char *launcher_name(const struct job *job);
bool launcher_is(const struct job *job, const char *program);
/* Whether NVCC is a program or script that may do anything besides start the toolkit's nvcc. */
bool nvcc_is_wrapped(const struct toolkit *toolkit);
/* Adds the launcher to a list of inputs if it is a script, which may change the command. */
void launcher_add_script(const struct job *job, struct list *files);
/* Whether a cache may answer in place of the compiler. A wrapper of any kind may have one inside.
 */
bool launcher_may_cache(const struct job *job);
/* Adds the variables that keep ccache and sccache from answering. */
void launcher_bypass(struct list *environment);
bool launcher_is_bypassed(const struct list *environment);
/* Adds the variable that puts `key` into sccache's own. */
void launcher_key_sccache(uint64_t key, struct list *environment);
/*
 * Adds the variables that they need to give right results. `files` are those that the compile will
 * find, and `needed` is a hash of the content of its .needs.
 */
void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment);

#endif
