/* The jobs of a binary: those that compile its sources, and those that link each of its forms. */
#ifndef KMK_GRAPH_BINARY_JOBS_H
#define KMK_GRAPH_BINARY_JOBS_H

#include "graph/plan.h"

/* The jobs that compile a binary's sources. */

/*
 * Adds all its members. Where an equal compile was planned earlier, the binary borrows that job,
 * so binaries must come here in the same order in every plan.
 */
void members_add(struct plan *plan, struct binary *binary);
/* Adds only the member for one variant of one source, which is known not to be borrowed. */
void members_add_one(struct plan *plan, struct binary *binary, const char *source, size_t variant);
/* The kind of job that makes a member of the unit. */
enum job_kind member_kind(const struct unit *unit);
/* Lets binaries borrow a job that compiles an object. Returns the earlier equal one, or NULL. */
struct job *members_offer(struct plan *plan, struct job *job);

/* The jobs that make each form of a binary from its members and siblings. */

/* Its siblings must have been here first. */
void links_add(struct plan *plan, struct binary *binary);

#endif
