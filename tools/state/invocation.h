/*
 * How a job's tools were last invoked, in words. A record has only hashes of this, so that a build
 * with nothing to do reads little. STATE/invocations/ID is a sealed file (base/sealed.h) that is
 * read only to explain a change. Losing it costs the explanation and nothing else.
 */
#ifndef KMK_STATE_INVOCATION_H
#define KMK_STATE_INVOCATION_H

#include "graph/job.h"

/* Call it when a job that runs tools has written its record. */
void invocation_save(const struct job *job);
/* job->why, with the flags, archs or compilers that changed if those are known. */
const char *invocation_why(struct job *job);
/*
 * What would differ from the job's last build merely because Make is run in other surroundings, as
 * under sudo: lines of changes, and a last one of causes. Empty if nothing would, or if the command
 * line asks for the change. `gpus` is the probe's answer as in struct plan_facts, or NULL.
 */
struct list invocation_drift(struct job *job, const char *gpus);

#endif
