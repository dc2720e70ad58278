/*
 * How a recipe is told its focus. After the output's path come any of these groups:
 *
 *     unit SOURCE[:VARIANT] LIST...     the lists are those of a source that is in no binary
 *     of SUBJECT[:VARIANT] LIST...      a binary: the unit's, or else the one that is linked
 *     objects                           the link borrows from KERNELS_OBJECT
 *
 * Each further "of" is a binary that the link borrows members from.
 */
#ifndef KMK_GRAPH_FOCUS_H
#define KMK_GRAPH_FOCUS_H

#include "graph/plan.h"

/* None if the job needs the whole plan. */
struct list focus_words(const struct plan *plan, const struct job *job);
/* Reads those back. NULL for none. */
const struct focus *focus_parse(int count, char **words);

#endif
