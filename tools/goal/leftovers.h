/* Removing outputs that are no longer declared, and what killed runs left behind. */
#ifndef KMK_GOAL_LEFTOVERS_H
#define KMK_GOAL_LEFTOVERS_H

#include "graph/plan.h"

/*
 * Looks through the records that no declared job has. Those of undeclared outputs that are up to
 * date join the plan; the ids of the rest of this makefile's are returned.
 */
struct list leftovers_adopt(struct plan *plan);
/* Maps the ids of those outputs that something declared reads, to the name of a reader. */
struct map leftovers_in_use(struct plan *plan, const struct list *ids);
/* Removes those records, and their outputs if they are unused and still as we wrote them. */
void leftovers_remove(struct plan *plan, const struct list *ids);
/* Before a clean, which goes by the records alone: gives up the outputs that have become inputs. */
void leftovers_spare(struct plan *plan);
/* Removes the requests of runs whose Make is gone. */
void leftovers_sweep_runs(const char *state);
/* Removes the folders of jobs that no longer run and, if there were any, half-written files. */
void leftovers_sweep_work(const struct configuration *config, bool thoroughly);
/* kernels-clean. Returns the exit status. */
int clean_goal(const char *build);

#endif
