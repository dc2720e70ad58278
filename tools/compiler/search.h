/* Where a compile looks for headers, and what its source's text leads to from there. */
#ifndef KMK_COMPILER_SEARCH_H
#define KMK_COMPILER_SEARCH_H

#include "compiler/includes.h"
#include "graph/job.h"

/* Whose headers to follow further: each takes in the one before. */
enum reach_depth { REACH_PROJECT, REACH_TOOLKIT, REACH_SYSTEM };

struct search search_of(const struct job *job);
struct reach reach_of(const struct job *job, enum reach_depth depth);

#endif
