/*
 * The lines of Make that kernels.mk evaluates. They hold only names that make_can_hold accepts; all
 * other text reaches the recipes through the request.
 */
#ifndef KMK_GOAL_MAKEFILE_H
#define KMK_GOAL_MAKEFILE_H

#include "config/request.h"

/* Plans the loaded request, prints those lines, and returns the exit status. */
int makefile_print(struct request *request);
/* The file that Make includes, and that is touched to have it start over. */
char *rescan_path(const struct request *request);

#endif
