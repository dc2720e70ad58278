/* kernels-report: what matters most in the terminal, and everything in a page. */
#ifndef KMK_REPORT_REPORT_H
#define KMK_REPORT_REPORT_H

#include "graph/plan.h"

/* Returns the exit status. */
int report_goal(struct plan *plan);

#endif
