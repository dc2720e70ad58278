/* kernels-doctor: the toolkit, driver and GPUs that a build would use, and what is wrong. */
#ifndef KMK_GOAL_DOCTOR_H
#define KMK_GOAL_DOCTOR_H

#include "graph/plan.h"

/* Returns the exit status. */
int doctor_goal(struct plan *plan);

#endif
