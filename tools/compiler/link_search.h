/*
 * What a link relied on besides the files that it reports: those that its flags name, and the paths
 * where a library was looked for in vain. nvlink reports nothing at all.
 */
#ifndef KMK_COMPILER_LINK_SEARCH_H
#define KMK_COMPILER_LINK_SEARCH_H

#include "compiler/command.h"
#include "graph/job.h"

/* Adds those paths to `files`, which holds what the linker reported. Some are absent. */
void link_search(const struct job *job, const struct command *command, struct list *files);

#endif
