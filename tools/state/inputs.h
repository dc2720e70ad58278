/* The files that a job read, and the paths whose absence it relied on. */
#ifndef KMK_STATE_INPUTS_H
#define KMK_STATE_INPUTS_H

#include "compiler/command.h"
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

/* What is known of a compile's inputs before it runs. */
struct forecast {
	uint64_t needed;       /* a hash of the .needs files and those that flags name */
	bool precompiled;      /* the compiler will list the headers in a precompiled one */
	bool assembled_unseen; /* the assembler may read files, and would not say which */
};

/*
 * Reads the status of each file that the compile is likely to read, so that an edit during it
 * shows. Adds to the command what makes the tools report their inputs, and to the environment what
 * a cache must know of them.
 */
struct forecast inputs_prepare(const struct job *job, struct command *command,
                               struct list *environment);
/*
 * Whether a file that keys in the store were made from, or one of `more`, was written since
 * the job began. A result may then be of other content than its key says. `more` may be NULL.
 */
bool inputs_were_edited(const struct job *job, const struct list *more);
/* After a compile: if so, keeps later ones from what a cache may have stored meanwhile. */
void inputs_check_cache(const struct job *job, const struct forecast *forecast);

#endif
