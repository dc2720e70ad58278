/*
 * The tasks that make an object's host code. nvcc compiles it last, since it includes the device
 * code as data. Here it is compiled to assembly with a gap for that data, so it can run beside the
 * device side, and need not run at all after an edit inside a kernel.
 */
#ifndef KMK_STEPS_HOST_SIDE_H
#define KMK_STEPS_HOST_SIDE_H

#include "steps/pipeline.h"

/* Each does nothing for an output without host code. The first is for cudafe++. */
void host_side_add_split(struct pipeline *pipeline);
void host_side_add_compile(struct pipeline *pipeline);

#endif
