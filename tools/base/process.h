/* Child processes, without a shell. */
#ifndef KMK_BASE_PROCESS_H
#define KMK_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "base/text.h"

struct outcome {
	int status;           /* the exit status; 127 if the program could not be started */
	int signal;           /* what killed it, or 0 */
	bool timed_out;       /* only from process_call */
	uint64_t peak;        /* bytes of the largest process in its tree */
	struct buffer output; /* standard output and error together, or what was reported */
};

/* `environment` holds NAME=VALUE to set and NAME to unset, or is NULL. True on exit status 0. */
bool process_run(const struct list *argv, const struct list *environment, struct outcome *outcome);
/*
 * Calls `work` in a child whose standard streams lead nowhere, and collects what it writes to
 * `report`. A child that passes the deadline is killed, and not waited for: it may be stuck in a
 * driver. `work` returns the exit status.
 */
bool process_call(int (*work)(int report, const void *context), const void *context,
                  int deadline_ms, struct outcome *outcome);
/* Applies NAME=VALUE and NAME entries to this process. */
void environment_apply(const struct list *environment);
/* The signal that asked this process to stop while a child ran, or 0. */
int process_interrupted(void);

uint64_t clock_ms(void);
void sleep_ms(unsigned duration);

#endif
