/* kernels-compdb: compile_commands.json, for clangd. */
#ifndef KMK_SHIP_COMPDB_H
#define KMK_SHIP_COMPDB_H

#include "graph/plan.h"

/* clangd cannot read nvcc's flags, so a CUDA source gets clang's for the same code. */

/* The words that all CUDA sources share. Writes the headers that they name, or dies. */
struct list clang_cuda_base(const struct plan *plan);
/* Those, and the flags of the job's unit. It names no file. */
struct list clang_cuda_command(const struct list *base, const struct job *job);

/* Returns the exit status. */
int compdb_goal(struct plan *plan);

#endif
