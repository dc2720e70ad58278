/* kernels-usage: the lines that use each library from C, Python, Rust and Haskell. */
#ifndef KMK_SHIP_USAGE_H
#define KMK_SHIP_USAGE_H

#include "graph/plan.h"

/* Returns the exit status. */
int usage_goal(struct plan *plan);

#endif
