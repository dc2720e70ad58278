/* Deciding whether a job must run, and why. */
#ifndef KMK_BUILD_STALE_H
#define KMK_BUILD_STALE_H

#include "build/plan.h"

/* Loaded once; its status is STATUS_NONE if there is none. */
struct record *job_record(const struct plan *plan, struct job *job);
/* A record of failure, until more is filled in. */
struct record job_new_record(const struct plan *plan, const struct job *job, const char *reason);
void job_keys(const struct plan *plan, const struct job *job, uint64_t keys[BY_COUNT]);
/* From the job's own record and files. Sets job->need and job->why. */
enum need job_examine(const struct plan *plan, struct job *job);
/* As job_examine for every job; one that needs a stale job is stale too. */
void plan_examine(const struct plan *plan);
/* Drops all that was read from the disk, after something may have changed it. */
void plan_forget(const struct plan *plan);
/* Where a product that failed its checks waits. */
char *job_held_path(const struct plan *plan, const struct job *job);
/* Milliseconds: as last measured, or guessed from the source's size. */
uint64_t job_expected_time(const struct plan *plan, struct job *job);

#endif
