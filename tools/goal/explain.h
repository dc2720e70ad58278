/* The targets that only tell: kernels-why and kernels-doctor. Each returns the exit status. */
#ifndef KMK_GOAL_EXPLAIN_H
#define KMK_GOAL_EXPLAIN_H

#include "graph/plan.h"

int why_goal(struct plan *plan);
int doctor_goal(struct plan *plan);

#endif
