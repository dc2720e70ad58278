/* Deciding whether a job must run, and why. Only jobs_refresh writes anything. */
#ifndef KMK_STATE_STALE_H
#define KMK_STATE_STALE_H

#include "graph/job.h"
#include "state/record.h"

/* Loaded once; its status is STATUS_NONE if there is none. */
struct record *job_record(struct job *job);
/* A record of failure, until more is filled in. */
struct record job_new_record(const struct job *job, const char *reason);
void job_keys(const struct job *job, uint64_t keys[BY_COUNT]);
/* Whether the reason for it to run is its command, archs, toolchain, variables or members. */
bool job_keys_changed(struct job *job);
/* From the job's own record and files. Sets job->staleness and job->why. */
enum staleness job_examine(struct job *job);
/* As job_examine for a list that has parts before their users; a stale part makes a stale user. */
void jobs_examine(const struct jobs *jobs);
/* Saves the records of jobs found up to date, where that spares the next run reading a file. */
void jobs_refresh(const struct jobs *jobs);
/* Drops all that was read from the disk, after something may have changed it. */
void jobs_forget(const struct jobs *jobs);
/* Where a product that failed its checks waits. */
char *job_held_path(const struct job *job);
/* Milliseconds: as last measured, or guessed from the source's size. */
uint64_t job_expected_time(struct job *job);

#endif
