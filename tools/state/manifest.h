/* BUILD/kernels.json, which lists the outputs. */
#ifndef KMK_STATE_MANIFEST_H
#define KMK_STATE_MANIFEST_H

#include "graph/plan.h"
#include "state/side_file.h"

enum manifest_form { MANIFEST_IN_BUILD, MANIFEST_INSTALLED, MANIFEST_IN_WHEEL };

/* What the manifest lists, sorted by path. Each job's record is loaded. */
struct jobs manifest_jobs(const struct plan *plan);
char *manifest_text(const struct plan *plan, const struct jobs *jobs, enum manifest_form form);
/*
 * Whether the file says what the records say. A user's own file of that name also counts, since
 * nothing can be done about it, and the plan gains a warning.
 */
bool manifest_is_current(struct plan *plan);
void manifest_write(const struct plan *plan);

#endif
