/* kernels-doctor: the toolkit, driver and GPUs that a build would use, and what is wrong. */
#ifndef KMK_GOAL_DOCTOR_H
#define KMK_GOAL_DOCTOR_H

#include "graph/plan.h"

/* Keeping an install from quietly building something other than what was built and tested. */

/* Adds an error if the goal is to install, and the surroundings would change an output. */
void drift_refuse_install(struct plan *plan);
/* Adds a warning if they would, for kernels-doctor. */
void drift_warn(struct plan *plan);

/* Returns the exit status. */
int doctor_goal(struct plan *plan);

#endif
