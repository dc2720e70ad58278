/* Making a unit: finding its source, and settling which settings and archs hold for it. */
#ifndef KMK_GRAPH_UNIT_H
#define KMK_GRAPH_UNIT_H

#include "graph/plan.h"

/* `binary` is the one that it is a member of, or NULL. Problems go to the plan's notices. */
struct unit *unit_make(struct plan *plan, const char *source, struct binary *binary,
                       size_t variant);
size_t unit_variant_count(struct plan *plan, const char *source, const struct binary *binary);
/* The name of a source's outputs, without the variant. */
const char *unit_output_name(struct plan *plan, const struct layers *layers);
/*
 * The flags of the layers, between the build's first and last flags. Before all come those that
 * the outside libraries of `binary` ask for, unless it is NULL.
 */
struct flags layered_flags(struct plan *plan, const struct layers *layers,
                           const struct binary *binary);
/* Refuses a flag that only nvcc could judge, if no source that has it goes to nvcc. */
void units_check_host_flags(struct plan *plan);

#endif
