/* Finding nvcc, by the variables and in the places where toolkits are installed. */
#ifndef KMK_CUDA_TOOLKIT_FIND_H
#define KMK_CUDA_TOOLKIT_FIND_H

#include "cuda/toolkit.h"

/* Sets nvcc and origin, or the problem. Runs nothing. */
void toolkit_find(struct toolkit *toolkit, variable_lookup *variable);
/* The site-packages/nvidia folders of the active Python environments. */
struct list wheel_folders(variable_lookup *variable);

#endif
