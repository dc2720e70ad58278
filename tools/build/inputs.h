/* The files that a job read, and the paths whose absence it relied on. */
#ifndef KMK_BUILD_INPUTS_H
#define KMK_BUILD_INPUTS_H

#include "build/includes.h"
#include "build/plan.h"

enum reach_depth { REACH_PROJECT, REACH_TOOLKIT, REACH_SYSTEM };

/* The unit's header folders, for host files too. */
struct search inputs_search(const struct plan *plan, const struct unit *unit);
/* What the text of a job's source leads to. */
struct reach inputs_reach(const struct plan *plan, const struct job *job, enum reach_depth depth);
/*
 * Stamps the files into the record. One that changed after `began` (a file time) is marked so
 * that the job stays stale. `absent` may be NULL. False if the state folder cannot be written.
 */
bool inputs_record(const struct plan *plan, const struct job *job, const struct list *files,
                   const struct list *absent, int64_t began, struct record *record);
/* Every existing file in a record, system headers too. */
struct list inputs_files(const struct plan *plan, const struct record *record);
/* Adds the content of the .needs files, which a compile may read past the preprocessor. */
uint64_t inputs_needed_key(const struct unit *unit, uint64_t key);

#endif
