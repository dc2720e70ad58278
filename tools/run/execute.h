/* Running one job: from its turn, through its checks, to its final name and its record. */
#ifndef KMK_RUN_EXECUTE_H
#define KMK_RUN_EXECUTE_H

#include "graph/job.h"

/*
 * False, with the cause printed, if it failed; then its output is gone. `all` are the jobs of the
 * plan, whose records are read again once it is this job's turn.
 */
bool job_execute(struct job *job, const struct jobs *all);
/* After a failure: removes what was made from the job, and its source's other stale outputs. */
void job_withdraw_users(struct job *job, const struct jobs *all);

#endif
