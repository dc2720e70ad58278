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
void history_note_work(const struct request *request, const char *state);
/* Keeps the job's output, which `record` describes, just before it is replaced or removed. */
void history_keep(const struct job *job, const struct record *record);
/* Notes that this build gave the job's output new content. */
void history_note_change(const struct job *job);
/* Whether the last build that had work to do did so. */
bool history_changed(const struct job *job);
/* Where the earlier version of the output with that id lies, if there is one. */
char *history_path(const char *state, const char *id);

/*
 * How an output's last compile went: the time of each step, and all that the tools printed. Only
 * people read it; staleness never does. It is a sealed file (base/sealed.h) in the state folder.
 */

/* The note of an output for which nothing was compiled, and nothing compared. */
#define NOTE_RESTORED "from the store"

struct journal {
	/* Those that ran, or that the store stood in for. None after a plain call of a compiler. */
	struct journal_step {
		const char *name;  /* "cicc compute_80", "ptxas sm_80", "host compile" */
		uint64_t duration; /* milliseconds; 0 if it was reused */
		bool reused;
	} * steps;
	size_t count;
	const char *note;        /* what was spared, as in the job's line; or NULL */
	const char *diagnostics; /* as a clean build would print them; "" if there are none */
};

void journal_add(struct journal *journal, struct journal_step step);
/* `id` is the job's. A journal that is missing or damaged comes back empty. */
struct journal journal_load(const char *state, const char *id);
void journal_save(const char *state, const char *id, const struct journal *journal);

#endif
