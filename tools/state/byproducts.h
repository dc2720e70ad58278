/*
 * The files that a compile writes beside its output, as the notes of --coverage. The compiler names
 * them after the output, and writes such names into it, so its draft lies there too: see job_draft.
 */
#ifndef KMK_STATE_BYPRODUCTS_H
#define KMK_STATE_BYPRODUCTS_H

#include "graph/job.h"
#include "state/record.h"

/* After a compile that began at that file time: notes those that it wrote in its record. */
void byproducts_record(const struct job *job, int64_t began, struct record *record);
/* Removes those of an old record, if they are still as they were written. */
void byproducts_remove(const struct record *record);
/* Removes a draft that lies beside the output, and that did not become it. */
void byproducts_drop_draft(const struct job *job);

#endif
