/* kernels-report: what matters most in the terminal, and everything in a page. */
#ifndef KMK_REPORT_REPORT_H
#define KMK_REPORT_REPORT_H

#include "graph/plan.h"
#include "report/survey.h"

/* Returns the exit status. */
int report_goal(struct plan *plan);

/* kernels-warnings: what the tools said of each current output, without compiling. */

/* Returns the exit status, which is 0 whether or not there are warnings. */
int warnings_goal(struct plan *plan);

/* report.html: one file that loads nothing else. */

/* The whole page. Every name in it is escaped. */
char *page_text(const struct survey *survey);

#endif
