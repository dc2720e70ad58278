/* Finding nvcc where toolkits are installed, or else fetching one. */
#ifndef KMK_CUDA_TOOLKIT_FIND_H
#define KMK_CUDA_TOOLKIT_FIND_H

#include "cuda/toolkit.h"

/* Installing a pinned compiler from NVIDIA's wheels into the user's cache folder. */

/* The root that the fetched toolkit has or would have; NULL if the user has no cache folder. */
const char *fetched_toolkit(void);
/* Why this machine cannot fetch it, with the fix; or NULL. The network is not tried. */
const char *fetch_obstacle(void);
/* Installs it unless it is there. Dies on failure. */
void fetch_toolkit(void);

/* Finding nvcc, by the variables and in the places where toolkits are installed. */

/* Sets nvcc and origin, or the problem. Runs nothing. */
void toolkit_find(struct toolkit *toolkit, const struct variables *variables);
/* The site-packages/nvidia folders of the active Python environments. */
struct list wheel_folders(const struct variables *variables);
/*
 * The real path of the binary that a program is, or that it leads to through scripts which do
 * nothing but start the next. NULL if one does more. `scripts` gains those after the first.
 */
const char *binary_behind(const char *program, struct list *scripts);
bool is_compiler_cache(const char *real_path);

#endif
