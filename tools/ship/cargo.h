/* kernels-cargo: the directives that a crate's build script prints. */
#ifndef KMK_SHIP_CARGO_H
#define KMK_SHIP_CARGO_H

#include "graph/plan.h"

/* Returns the exit status. */
int cargo_goal(struct plan *plan);

#endif
