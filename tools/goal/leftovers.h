/* Removing outputs that are no longer declared, and what killed runs left behind. */
#ifndef KMK_GOAL_LEFTOVERS_H
#define KMK_GOAL_LEFTOVERS_H

#include "graph/plan.h"

/*
 * Looks through the records that no declared job has. Those of undeclared outputs that are up to
 * date join the plan; the ids of the rest of this makefile's are returned.
 */
struct list leftovers_adopt(struct plan *plan);
/* Removes those records, and their outputs if they are still as we wrote them. */
void leftovers_remove(const struct configuration *config, const struct list *ids);
/* Removes the requests of runs whose Make is gone. */
void leftovers_sweep_runs(const char *state);
/* Removes the folders of jobs that no longer run and, if there were any, half-written files. */
void leftovers_sweep_work(const struct configuration *config, bool thoroughly);
/* kernels-clean. Returns the exit status. */
int clean_goal(const char *build);

#endif
