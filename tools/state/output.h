/* An output that was made, together with what the state folder keeps for it. */
#ifndef KMK_STATE_OUTPUT_H
#define KMK_STATE_OUTPUT_H

#include "graph/job.h"
#include "state/record.h"

/* Where the compiler's log of a skipped kernel is kept. */
char *log_path(const char *state, const char *id);
/* Removes what the state folder has for an output, and the output too if it is still ours. */
void output_remove(const struct configuration *config, const char *id);
/* The evidence that the file at the job's path is the one that it last published. */
struct claim job_claim(const struct job *job);
/* The warnings that a job's loaded record repeats on every build. */
struct list job_warnings(const struct job *job);

#endif
