/* The tasks that turn one arch's preprocessed text into PTX, and PTX into a cubin. */
#ifndef KMK_STEPS_DEVICE_SIDE_H
#define KMK_STEPS_DEVICE_SIDE_H

#include "steps/pipeline.h"

/* Adds the tasks of every device and assemble step, lowest arch first. */
void device_side_add(struct pipeline *pipeline);
/* After they have run: false if the archs made different module ids, where nvcc would use one. */
bool device_side_agrees(const struct pipeline *pipeline);

#endif
