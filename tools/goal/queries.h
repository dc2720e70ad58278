/* What kernels.mk asks before it has a plan. Each prints its answer, and returns the exit status.
 */
#ifndef KMK_GOAL_QUERIES_H
#define KMK_GOAL_QUERIES_H

/* Makes the state folder, and prints as Make's assignments the names that go into the request. */
int query_start(const char *state, const char *makefile_list);
/* The value of a read-only variable, from the first half of a request. */
int query_fact(const char *path, const char *variable);

#endif
