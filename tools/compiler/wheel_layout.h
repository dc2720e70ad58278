/* Where a wheel's files lie once it is installed, and how they find their libraries from there. */
#ifndef KMK_COMPILER_WHEEL_LAYOUT_H
#define KMK_COMPILER_WHEEL_LAYOUT_H

#include "graph/job.h"

/* The dotted name of the package that gets libraries and images. NULL leaves it to the backend. */
const char *wheel_package(void);
/* The folders, each from $ORIGIN, that a binary needs on its run path. */
struct list wheel_run_path(const struct job *job);

#endif
