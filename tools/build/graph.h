/* Adding units and jobs to a plan: for the files that build it. */
#ifndef KMK_BUILD_GRAPH_H
#define KMK_BUILD_GRAPH_H

#include "build/plan.h"

/* The sorted names of the files that the words stand for. `variable` is for messages. */
struct list sources_expand(struct plan *plan, const char *variable, const struct list *words);
/* Where a file is: here, or else under VPATH. */
const char *source_locate(const char *name);
/* The error for one of plan->missing, once no rule has made it. */
const char *missing_source_error(const char *path);

struct unit *unit_make(struct plan *plan, const char *source, struct library *library);
/* Global flags around those of the layers. */
struct flags layered_flags(struct plan *plan, const struct layers *layers);
const struct setting *setting_for(struct plan *plan, const struct layers *layers, enum key key);
struct list setting_words(struct plan *plan, const struct layers *layers, enum key key);

struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit);
void job_depend(struct job *job, struct job *needed);
void library_add(struct plan *plan, const char *name, bool shared, bool archived);

#endif
