/* "openmp" in .libs. */
#ifndef KMK_DECLARE_OUTSIDE_OPENMP_H
#define KMK_DECLARE_OUTSIDE_OPENMP_H

#include "declare/outside.h"

/* Turns on the host compiler's own OpenMP, for every compile and the link. */
const char *outside_add_openmp(struct outside *outside);

#endif
