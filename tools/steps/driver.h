/* Compiling a CUDA source by running nvcc's steps, each only if the store lacks its result. */
#ifndef KMK_STEPS_DRIVER_H
#define KMK_STEPS_DRIVER_H

#include "run/work.h"

/*
 * Why this job takes one plain call whatever its steps are, and stays out of the store; or NULL. A
 * C or C++ compile has no steps, so for one of those this also sets work->holds_paths.
 */
const char *stepwise_obstacle(struct work *work);
/*
 * Makes work->product, sets *result, and adds the files that were read; none if the preprocessor
 * failed. `needed` is a hash of the .needs files. Returns NULL, or why it left all that to nvcc.
 */
const char *stepwise_compile(struct work *work, uint64_t needed, struct list *files,
                             enum result *result);
/* Runs the compile of a C or C++ source through sccache, if that is safe. */
enum result host_compile_as_step(struct work *work, const struct list *argv);

#endif
