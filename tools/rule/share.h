/*
 * Sharing the front end (preprocessor and cicc) among archs and among the outputs of one source.
 * An arch's front is the arch whose PTX its machine code is made from.
 */
#ifndef KMK_RULE_SHARE_H
#define KMK_RULE_SHARE_H

#include "compiler/arch_use.h"
#include "graph/job.h"

/* From the #include lines, before any compile. Opaque where no sharing is possible anyway. */
struct arch_use share_predict(const struct job *job);
/* From the files that the compiler did read. */
struct arch_use share_confirm(const struct job *job, const struct list *files);
struct arch share_front(const struct job *job, const struct arch_use *use, struct arch arch);
/* The -gencode flags for a job. */
struct list share_gencodes(const struct job *job, const struct arch_use *use);
/* The job of the same source whose PTX this one can start from, or NULL. */
struct job *share_leader(const struct job *job, const struct arch_use *use);
/* As share_leader before any compile: a rule's `leader`. */
struct job *share_predicted_leader(const struct job *job);
/* Whether another output of the source may want this job's PTX. */
bool share_may_lead(const struct job *job);
/* Adds to a key whatever, besides the job's own archs, decides their fronts. */
uint64_t share_key(const struct job *job, uint64_t key);

#endif
