/* Making a binary: its settings, and the libraries that it uses. */
#ifndef KMK_GRAPH_BINARY_H
#define KMK_GRAPH_BINARY_H

#include "graph/plan.h"

/*
 * The binary for one variant of a declaration that has been read. On first use it joins the plan,
 * after its siblings, and as yet without jobs. NULL, with the error noted, for a cycle.
 */
struct binary *binary_open(struct plan *plan, struct declaration *declaration, size_t variant);

#endif
