/* kernels-warnings: what the tools said of each current output, without compiling. */
#ifndef KMK_REPORT_WARNINGS_H
#define KMK_REPORT_WARNINGS_H

#include "graph/plan.h"

/* Returns the exit status, which is 0 whether or not there are warnings. */
int warnings_goal(struct plan *plan);

#endif
