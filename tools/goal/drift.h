/* Keeping an install from quietly building something other than what was built and tested. */
#ifndef KMK_GOAL_DRIFT_H
#define KMK_GOAL_DRIFT_H

#include "graph/plan.h"

/* Adds an error if the goal is to install, and the surroundings would change an output. */
void drift_refuse_install(struct plan *plan);
/* Adds a warning if they would, for kernels-doctor. */
void drift_warn(struct plan *plan);

#endif
