/* Telling when two binaries want the same compile. */
#ifndef KMK_RULE_IDENTITY_H
#define KMK_RULE_IDENTITY_H

#include "graph/job.h"

/* A rule's `identity` for a job that compiles an object. */
uint64_t compile_identity(const struct job *job);

#endif
