/* The lists that declare binaries, as KERNELS_SHARED and KERNELS_PROGRAM. */
#ifndef KMK_GRAPH_DECLARATION_H
#define KMK_GRAPH_DECLARATION_H

#include "graph/plan.h"

/*
 * Reads the lists, and loads the settings, whose subjects they name. With a focus, only libraries
 * and what the focus names are taken.
 */
void declarations_load(struct plan *plan);
/* For qsort: libraries, then programs, then tests; each by name. */
int declaration_compare(const struct declaration *a, const struct declaration *b);
/* Fills in its layers and variants, once. False, with the error noted, if it cannot be built. */
bool declaration_read(struct plan *plan, struct declaration *declaration);

#endif
