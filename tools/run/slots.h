/*
 * Taking turns in one build folder: one process for each output, and no more compilers than
 * cores and memory allow. All of it is byte locks on STATE/slots, which the kernel drops when a
 * process dies, so nothing is left to go stale.
 */
#ifndef KMK_RUN_SLOTS_H
#define KMK_RUN_SLOTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

/* GNU Make's limit on parallel jobs, as a recipe sees it in MAKEFLAGS. */

struct jobserver {
	int limit;             /* the N of -jN; 1 without -j; 0 if it is not stated */
	bool named;            /* Make or cargo counts the jobs */
	int read_fd, write_fd; /* -1 if the tokens are out of reach */
	int taken;
	char tokens[64];
};

/* Call it once. It may respell MAKEFLAGS, so that the compilers can find the tokens too. */
struct jobserver jobserver_open(void);
/* Takes a token if one is free now. */
bool jobserver_take(struct jobserver *server);
/* Each gives back what was taken, if anything: the last token, or all. */
void jobserver_return_one(struct jobserver *server);
void jobserver_return(struct jobserver *server);

void slots_open(const char *state);
/* With `wait` false, fails if another process is at work on that output. */
bool slots_claim(const char *id, bool wait);

/* Waits, in order of arrival, for a core and for `peak` bytes (0 if unknown) within `budget`. */
void slots_enter(uint64_t peak, uint64_t budget);
/* Takes up to `wanted` more slots of that size if they are free now, and returns how many. */
int slots_widen(int wanted);
/* Gives back one of those. */
void slots_narrow(void);
/* Takes a slot again, if one is free, after slots_narrow gave back even the first. */
bool slots_resume(void);
/*
 * With a cluster, jobs hold slots only while they work here. This waits, in order of arrival,
 * until fewer than `most` are at work anywhere, and then keeps slots to the number of cores.
 */
void slots_admit(int most);
/* Takes one of the cluster's cores. Returns its number, or -1 if none is free. */
int slots_take_remote(int cores);
void slots_return_remote(int core);
/* `peak` is what the job used, as a guess for jobs that have never run. */
void slots_leave(uint64_t peak);
const struct jobserver *slots_jobserver(void);
/*
 * Call it before a program starts. One that is told to use a jobserver warns if there is none, as
 * without -j or under a bare one. It then gets one of its own, with a token for each core.
 */
void slots_serve_program(const struct list *argv);
/* How many jobs Make would run at once. */
int slots_width(void);

#endif
