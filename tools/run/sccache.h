/*
 * KERNELS_LAUNCHER=sccache: what one run of Make knows of its cache and its cluster, sccache-dist.
 * sccache's client hands a command to a server on this machine, which answers from the cache, sends
 * it to the cluster, or runs it. Only that server's counts tell which.
 */
#ifndef KMK_RUN_SCCACHE_H
#define KMK_RUN_SCCACHE_H

#include "run/work.h"

/* Gives the job a folder that no abandoned step writes to. Call it before that is first named. */
void sccache_choose_folder(struct job *job);
/* With a cluster, waits until there are no more jobs at work than cores on it and here. */
void sccache_admit(const struct job *job);

/* Whether the job's steps are to go through sccache. */
bool sccache_serves(const struct job *job);
/* Whether it may send them away. If so, it gets only those that give the same bytes there. */
bool sccache_has_cluster(const struct job *job);
/* The cores of the cluster; 0 if there is none, and from the first step that it failed to run. */
int sccache_remote_cores(const struct job *job);

/* `key` stands for whatever decides the result and is in neither the input nor the flags. */
void sccache_start(struct child *child, struct work *work, const struct list *argv,
                   const struct list *environment, uint64_t key);
/* Call it when such a child has ended. */
void sccache_ended(struct work *work, const struct child *child);
/* Stops using it for this run, since a step that failed there passed without it. */
void sccache_give_up(const struct job *job, const char *log);

/* "; steps: 3 from sccache, 5 remote, 1 local", or "". Warns of a cache that did not answer. */
const char *sccache_summary(const struct configuration *config);
/* For kernels-doctor. Returns what is wrong, or NULL. */
const char *sccache_describe(const struct configuration *config, const char **cache,
                             const char **cluster);

#endif
