/* Installing a pinned compiler from NVIDIA's wheels into the user's cache folder. */
#ifndef KMK_CUDA_FETCH_H
#define KMK_CUDA_FETCH_H

/* The root that the fetched toolkit has or would have; NULL if the user has no cache folder. */
const char *fetched_toolkit(void);
/* Why this machine cannot fetch it, with the fix; or NULL. The network is not tried. */
const char *fetch_obstacle(void);
/* Installs it unless it is there. Dies on failure. */
void fetch_toolkit(void);

#endif
