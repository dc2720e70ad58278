/* kernels-why: what a build would remake or remove, and why. */
#ifndef KMK_GOAL_WHY_H
#define KMK_GOAL_WHY_H

#include "graph/plan.h"

/* Returns the exit status. */
int why_goal(struct plan *plan);

#endif
