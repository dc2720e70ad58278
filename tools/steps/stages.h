/* The tasks that stand for each of nvcc's steps after the preprocessor, in the order to add them.
 */
#ifndef KMK_STEPS_STAGES_H
#define KMK_STEPS_STAGES_H

#include "steps/pipeline.h"

/* cudafe++. Nothing for an output without host code. */
void host_side_add_split(struct pipeline *pipeline);
/* cicc for every arch, lowest first. */
void device_side_add(struct pipeline *pipeline);
/* ptxas for every arch. */
void ptxas_add(struct pipeline *pipeline);
/* The host compiler. Nothing for an output without host code. */
void host_side_add_compile(struct pipeline *pipeline);

/* After they have run: false if the archs made different module ids, where nvcc would use one. */
bool device_side_agrees(const struct pipeline *pipeline);

#endif
