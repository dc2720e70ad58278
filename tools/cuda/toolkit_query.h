/* Asking a toolkit that was found for its version, folders, archs and abilities. */
#ifndef KMK_CUDA_TOOLKIT_QUERY_H
#define KMK_CUDA_TOOLKIT_QUERY_H

#include "cuda/toolkit.h"

/*
 * Fills in all that toolkit_find left, or the problem. The answers are kept in the file `path`, and
 * asked for again only when a program changed, or what a wrapper would run. `environment` is as
 * for process_run.
 */
void toolkit_query(struct toolkit *toolkit, const struct list *environment, bool any_host,
                   const char *path);
/* The real paths of the header folders that a host compiler's -v lists. Works in place. */
struct list host_search_listed(char *text);

#endif
