/* kernels-install and kernels-uninstall. Every check comes before the first write. */
#ifndef KMK_SHIP_INSTALL_H
#define KMK_SHIP_INSTALL_H

#include "graph/plan.h"

/* Each returns the exit status. */
int install_goal(struct plan *plan);
int uninstall_goal(struct plan *plan);

#endif
