/* The files that a job read, and the paths whose absence it relied on. */
#ifndef KMK_STATE_INPUTS_H
#define KMK_STATE_INPUTS_H

#include "graph/job.h"
#include "state/record.h"

/*
 * Stamps into the record the job's parts and .needs, the `files` that a compiler reported, source
 * first, with all that their search relied on, and `others`, which may exist or not. Either list
 * may be NULL. A file that changed after `began` (a file time) is marked so that the job stays
 * stale. False if the state folder cannot be written.
 */
bool inputs_record(const struct job *job, const struct list *files, const struct list *others,
                   int64_t began, struct record *record);
/* Adds the content of the .needs files and those that flags name, which no preprocessor reads. */
uint64_t inputs_needed_key(const struct unit *unit, uint64_t key);

#endif
