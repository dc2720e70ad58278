/* Running one job: from its turn, through its checks, to its final name and its record. */
#ifndef KMK_BUILD_EXECUTE_H
#define KMK_BUILD_EXECUTE_H

#include "build/plan.h"

/* The text of an embedding job's file. The records of the jobs that it needs are current. */
typedef void source_writer(struct plan *plan, const struct job *job, struct buffer *text);

/* False, with the cause printed, if it failed; then its output is gone. */
bool job_execute(struct plan *plan, struct job *job, source_writer *write_source);
/* After a failure: removes what was made from the job, and its source's other stale outputs. */
void job_withdraw_users(struct plan *plan, struct job *job);
/* The warnings that a job's record repeats on every build. */
struct list job_warnings(const struct plan *plan, const struct job *job);
/* Removes all that the state folder has for an output, and the output itself if it is still ours.
 */
void output_remove(const struct build_options *options, const char *id);

#endif
