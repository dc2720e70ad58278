/* An output that was made, together with what the state folder keeps for it. */
#ifndef KMK_STATE_OUTPUT_H
#define KMK_STATE_OUTPUT_H

#include "graph/job.h"
#include "state/record.h"

/*
 * The files that a compile writes beside its output, as the notes of --coverage. The compiler names
 * them after the output, and writes such names into it, so its draft lies there too: see job_draft.
 */

/* Why the compile would cost the user a file, with the fix; or NULL. */
const char *byproducts_obstacle(const struct job *job);
/* After a compile that began at that file time: notes those that it wrote in its record. */
void byproducts_record(const struct job *job, int64_t began, struct record *record);
/* Removes those of an old record, if they are still as they were written. */
void byproducts_remove(const struct record *record);
/* Removes a draft that lies beside the output, and that did not become it. */
void byproducts_drop_draft(const struct job *job);

/* Where the compiler's log of a skipped kernel is kept. */
char *log_path(const char *state, const char *id);
/* Removes what the state folder has for an output, and the output too if it is still ours. */
void output_remove(const struct configuration *config, const char *id);
/* The evidence that the file at the job's path is the one that it last published. */
struct claim job_claim(const struct job *job);
/* The warnings that a job's loaded record repeats on every build. */
struct list job_warnings(const struct job *job);

#endif
