/* Making a binary: its settings, its members, and the jobs that link it. */
#ifndef KMK_GRAPH_BINARY_H
#define KMK_GRAPH_BINARY_H

#include "graph/plan.h"

/* forms[KIND] is set for each kind whose list declares the name. */
void binary_add(struct plan *plan, const char *name, const bool forms[JOB_KIND_COUNT]);

#endif
