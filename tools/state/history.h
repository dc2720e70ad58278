/*
 * The version of each output before its last change, and which outputs the last build changed. They
 * are for showing people what an edit did, and nothing else reads them. A failure to write is
 * ignored.
 */
#ifndef KMK_STATE_HISTORY_H
#define KMK_STATE_HISTORY_H

#include "graph/job.h"
#include "state/record.h"

/* Called by each job that has work to do. It makes this run of Make the last build. */
void history_note_work(const char *state);
/* Keeps the job's output, which `record` describes, just before it is replaced or removed. */
void history_keep(const struct job *job, const struct record *record);
/* Notes that this build gave the job's output new content. */
void history_note_change(const struct job *job);
/* Whether the last build that had work to do did so. */
bool history_changed(const struct job *job);
/* Where the earlier version of the output with that id lies, if there is one. */
char *history_path(const char *state, const char *id);

#endif
