/* Making a plan from a request. */
#ifndef KMK_GRAPH_PLANNER_H
#define KMK_GRAPH_PLANNER_H

#include "graph/plan.h"

/* A plan with the configuration and the toolkit, and nothing declared yet. */
struct plan *plan_begin(struct request *request);
/* Problems go to the plan's notices. A focus leaves out all that its job does not need. */
struct plan *plan_make(struct request *request, const struct rule *const *rules,
                       const struct focus *focus);
/* As under KERNELS_SKIP: it tells what is declared, and asks nothing of nvcc or the GPU. */
struct plan *plan_without_toolkit(struct request *request, const struct rule *const *rules);

#endif
