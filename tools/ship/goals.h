/* The targets that hand a build on. Each returns the exit status. */
#ifndef KMK_SHIP_GOALS_H
#define KMK_SHIP_GOALS_H

#include "build/plan.h"

int install_goal(struct plan *plan);
int uninstall_goal(struct plan *plan);
int cargo_goal(struct plan *plan);
int usage_goal(struct plan *plan);
int compdb_goal(struct plan *plan);
int report_goal(struct plan *plan);

#endif
