/* Making a plan from the loaded request. */
#ifndef KMK_GRAPH_PLANNER_H
#define KMK_GRAPH_PLANNER_H

#include "graph/plan.h"

/* Problems go to the plan's notices. With a focus, every other unit and every link is left out. */
struct plan *plan_make(const struct rule *const *rules, const struct focus *focus);
/* The arguments that tell a recipe its job's unit; none if the job needs the whole plan. */
struct list focus_words(const struct job *job);
/* Reads those back. NULL for none. */
const struct focus *focus_parse(int count, char **words);

#endif
