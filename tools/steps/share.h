/* Which archs and outputs of a source may use one run of cicc, if their texts turn out equal. */
#ifndef KMK_STEPS_SHARE_H
#define KMK_STEPS_SHARE_H

#include "graph/job.h"

/* Adds each lower arch of the job's unit for which cicc does the same as for `arch_text`, such as
 * "86".
 */
void share_add_lower_archs(const struct job *job, const char *arch_text, struct list *archs);
/* A rule's `leader`: the job of the same source that may leave this one's PTX in the store. */
struct job *share_leader(const struct job *job);

#endif
