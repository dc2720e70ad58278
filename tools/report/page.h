/* report.html: one file that loads nothing else. */
#ifndef KMK_REPORT_PAGE_H
#define KMK_REPORT_PAGE_H

#include "report/survey.h"

/* The whole page. Every name in it is escaped. */
char *page_text(const struct survey *survey);

#endif
