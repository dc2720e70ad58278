/* The jobs that make each form of a binary from its members and siblings. */
#ifndef KMK_GRAPH_LINKS_H
#define KMK_GRAPH_LINKS_H

#include "graph/plan.h"

/* Its siblings must have been here first. */
void links_add(struct plan *plan, struct binary *binary);

#endif
