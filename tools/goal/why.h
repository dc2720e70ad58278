/* kernels-why and `make -n V=1`: what a build would remake or remove, why, and how. */
#ifndef KMK_GOAL_WHY_H
#define KMK_GOAL_WHY_H

#include "graph/plan.h"

/* Returns the exit status. */
int why_goal(struct plan *plan);
/* Make text that prints the command of a job, whose recipe names only kmk; "" if not asked for. */
const char *command_preview(const struct job *job);

#endif
