/* The goals by which the package kernels_mk learns what was built. Each returns the exit status. */
#ifndef KMK_SHIP_WHEEL_H
#define KMK_SHIP_WHEEL_H

#include "graph/plan.h"

/* kernels-python: the modules, shared libraries and images, where they are. */
int python_goal(struct plan *plan);
/* kernels-wheel: the same, fit for another machine. Dies on what a wheel must not hold. */
int wheel_goal(struct plan *plan);

#endif
