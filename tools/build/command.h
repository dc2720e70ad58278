/*
 * The command lines of jobs, without what differs from run to run: inputs, outputs, archs,
 * launcher and thread counts. The rest is hashed to tell when a command changed.
 */
#ifndef KMK_BUILD_COMMAND_H
#define KMK_BUILD_COMMAND_H

#include "build/plan.h"

struct list job_command(const struct plan *plan, const struct job *job);
/* "c" or "c++", for a host source. */
const char *host_language(const struct unit *unit);
/* What a program that holds the library's objects must link after them. */
struct list library_link_flags(const struct library *library);
bool job_splits(const struct plan *plan, const struct job *job);
/* Whether the output holds line numbers, so that even a moved line changes it. */
bool job_keeps_lines(const struct plan *plan, const struct job *job);
/* Adds the words that are fit for the host pass of a .cu file, each behind -Xcompiler. */
void add_host_words_for_nvcc(struct list *argv, const struct list *words);

#endif
