/*
 * Sharing the front end (preprocessor and cicc) among archs and among the outputs of one source.
 * An arch's front is the arch whose PTX its machine code is made from.
 */
#ifndef KMK_BUILD_SHARE_H
#define KMK_BUILD_SHARE_H

#include "build/arch_use.h"
#include "build/plan.h"

/* From the #include lines, before any compile. Opaque where no sharing is possible anyway. */
struct arch_use share_predict(const struct plan *plan, const struct job *job);
/* From the files that the compiler did read. */
struct arch_use share_confirm(const struct job *job, const struct list *files);
struct arch share_front(const struct plan *plan, const struct job *job, const struct arch_use *use,
                        struct arch arch);
/* The -gencode flags for a job. */
struct list share_gencodes(const struct plan *plan, const struct job *job,
                           const struct arch_use *use);
/* The job of the same source whose PTX this one can start from, or NULL. */
struct job *share_leader(const struct plan *plan, const struct job *job,
                         const struct arch_use *use);
/* Whether another output of the source may want this job's PTX. */
bool share_may_lead(const struct plan *plan, const struct job *job);
/* Adds to a key whatever, besides the job's own archs, decides their fronts. */
uint64_t share_key(const struct plan *plan, const struct job *job, uint64_t key);

#endif
