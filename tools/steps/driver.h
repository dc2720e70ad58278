/* Compiling a CUDA source by running nvcc's steps, each only if the store lacks its result. */
#ifndef KMK_STEPS_DRIVER_H
#define KMK_STEPS_DRIVER_H

#include "run/work.h"

/* Why this job takes one plain nvcc call whatever its steps are, or NULL. */
const char *stepwise_obstacle(const struct job *job);
/*
 * Makes work->product, sets *result, and adds the files that were read; none if the preprocessor
 * failed. `needed` is a hash of the .needs files. Returns NULL, or why it left all that to nvcc.
 */
const char *stepwise_compile(struct work *work, uint64_t needed, struct list *files,
                             enum result *result);

#endif
