/* kernels-sdist: the project's files that a build on another machine may read. */
#ifndef KMK_SHIP_SDIST_H
#define KMK_SHIP_SDIST_H

#include "graph/plan.h"

/* Returns the exit status. Dies if one of the files is outside the project's folder. */
int sdist_goal(struct plan *plan);

#endif
