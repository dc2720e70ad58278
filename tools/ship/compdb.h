/* kernels-compdb: compile_commands.json, for clangd. */
#ifndef KMK_SHIP_COMPDB_H
#define KMK_SHIP_COMPDB_H

#include "graph/plan.h"

/* Returns the exit status. */
int compdb_goal(struct plan *plan);

#endif
