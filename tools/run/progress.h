/* What the jobs of one run of Make have done so far: a byte for each event, beside the request. */
#ifndef KMK_RUN_PROGRESS_H
#define KMK_RUN_PROGRESS_H

#include "graph/job.h"

enum event {
	EVENT_STARTED = 's',
	EVENT_ENDED = 'e',
	EVENT_ANNOUNCED = 'a',
	EVENT_COMPILED = 'c', /* a compile ended, well or not */
	EVENT_BUILT = 'b',
	EVENT_FAILED = 'f',
	EVENT_BLOCKED = 'x', /* a job will not start, since one of its parts failed */
	EVENT_LOAD_CHECKED = 'l',
	EVENT_SUMMED_UP = 'u',
};

/* Returns how many of that event there have been, this one included. */
size_t progress_add(enum event event);
size_t progress_count(enum event event);
void progress_remove(void);

/* A line for people, unless Make is silent. It keeps off standard output where a goal needs it. */
void progress_say(const char *pattern, ...) PRINTF_LIKE(1);
/* "[12/91] PTX gemv_q5_k [NOTE]". A NULL verb is that of the job's rule; the note may be NULL. */
void progress_announce(const struct job *job, const char *verb, const char *note);

#endif
