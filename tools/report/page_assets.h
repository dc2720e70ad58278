/* The report's style sheet and script, a line to a string. Each ends with NULL. */
#ifndef KMK_REPORT_PAGE_ASSETS_H
#define KMK_REPORT_PAGE_ASSETS_H

extern const char *const page_style[];
extern const char *const page_script[];

#endif
