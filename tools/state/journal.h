/*
 * How an output's last compile went: the time of each step, and all that the tools printed. Only
 * people read it; staleness never does. It is a sealed file (base/sealed.h) in the state folder.
 */
#ifndef KMK_STATE_JOURNAL_H
#define KMK_STATE_JOURNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
