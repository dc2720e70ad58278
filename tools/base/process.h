/* Child processes, without a shell. */
#ifndef KMK_BASE_PROCESS_H
#define KMK_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/list.h"
#include "base/text.h"

struct outcome {
	int status;           /* the exit status; 127 if the program could not be started */
	int signal;           /* what killed it, or 0 */
	bool timed_out;       /* it passed its deadline */
	uint64_t peak;        /* bytes of the largest process in its tree */
	uint64_t cpu_ms;      /* the processor time of that tree */
	struct buffer output; /* standard output and error together, or what was reported */
};

/* `environment` holds NAME=VALUE to set and NAME to unset, or is NULL. True on exit status 0. */
bool process_run(const struct list *argv, const struct list *environment, struct outcome *outcome);
/*
 * As process_run, for a program that may misbehave. It is killed at the deadline, unless that is 0,
 * nothing that it started outlives it, and only the last megabytes of its output are kept.
 */
bool process_run_within(const struct list *argv, const struct list *environment, int deadline_ms,
                        struct outcome *outcome);
/*
 * Calls `work` in a child whose standard streams lead nowhere, and collects what it writes to
 * `report`. A child that passes the deadline is killed, and not waited for: it may be stuck in a
 * driver. `work` returns the exit status.
 */
bool process_call(int (*work)(int report, const void *context), const void *context,
                  int deadline_ms, struct outcome *outcome);

/* A program that runs while its parent goes on. */
struct child {
	pid_t pid;
	int fd;
	struct outcome outcome; /* complete once children_wait has returned it */
};

/* The arguments are as for process_run. */
void child_start(struct child *child, const struct list *argv, const struct list *environment);
/* Collects their output, and returns one that has ended. NULL after that time, or a signal. */
struct child *children_wait(struct child *const *children, size_t count, int patience_ms);
/* While this is on, a signal to stop is left to process_interrupted. process_run does it itself. */
void process_catch_signals(bool on);

/* The signal that asked this process to stop while a child ran, or 0. */
int process_interrupted(void);

/* The time of day, as on files. It can be set, also backwards. */
uint64_t clock_ms(void);
/* For durations and deadlines. It only goes forward, from no fixed start. */
uint64_t stopwatch_ms(void);
void sleep_ms(unsigned duration);

#endif
