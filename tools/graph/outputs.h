/* The jobs for outputs that are made from one source: cubins, PTX, fatbins and objects. */
#ifndef KMK_GRAPH_OUTPUTS_H
#define KMK_GRAPH_OUTPUTS_H

#include "graph/plan.h"

/* Whether the rule's variable lists such sources, and not the names of binaries. */
bool rule_lists_sources(const struct rule *rule);
/* These add the jobs of that kind: for one variant of a source, and for a whole list. */
void outputs_add_one(struct plan *plan, enum job_kind kind, const char *source, size_t variant);
void outputs_add(struct plan *plan, enum job_kind kind, const struct list *words);
/* Adds the job for a source file that holds every image planned so far. */
void outputs_add_embedding(struct plan *plan, const char *file);
/* What KERNELS_BINDINGS asks for, of the images so far. With a focus, only their signatures. */
void outputs_add_bindings(struct plan *plan);

/* The job for a path; an undeclared output is added if a source has its name. Or NULL. */
struct job *plan_job_for(struct plan *plan, const char *path);
/* The source that would give this path, had a .name or .variants not given it another. Or NULL. */
const struct unit *plan_renamed_source(struct plan *plan, const char *path);

#endif
