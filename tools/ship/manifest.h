/* BUILD/kernels.json, and the other files that describe a build rather than being part of it. */
#ifndef KMK_SHIP_MANIFEST_H
#define KMK_SHIP_MANIFEST_H

#include "graph/plan.h"

#define MANIFEST_NAME "kernels.json"

enum manifest_place { MANIFEST_IN_BUILD, MANIFEST_INSTALLED, MANIFEST_IN_WHEEL };

/* What the manifest lists, sorted by path. Each job's record is loaded. */
struct jobs manifest_jobs(const struct plan *plan);
char *manifest_text(const struct plan *plan, const struct jobs *jobs, enum manifest_place place);
/*
 * Whether the file says what the records say. A user's own file of that name also counts, since
 * nothing can be done about it, and the plan gains a warning.
 */
bool manifest_is_current(struct plan *plan);
void manifest_write(const struct plan *plan);

/* Writes a file in the build folder, and notes it for kernels-clean. Dies if it cannot. */
void side_file_write(const struct configuration *config, const char *name, const char *text);
/* Removes all that were noted. */
void side_files_remove(const struct configuration *config);

#endif
