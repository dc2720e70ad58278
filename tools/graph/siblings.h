/* A binary's siblings: the libraries of the same makefile that it uses, directly or not. */
#ifndef KMK_GRAPH_SIBLINGS_H
#define KMK_GRAPH_SIBLINGS_H

#include "graph/plan.h"

/* Gives the binary for one variant of a declaration, with its own siblings found. Or NULL. */
typedef struct binary *binary_opener(struct plan *plan, struct declaration *declaration,
                                     size_t variant);

/*
 * Fills in binary->siblings from the words of its .libs, and returns the words that name something
 * else. `relocatable` says that it asks for .rdc itself, and so prefers an archive that has it too.
 */
struct list siblings_find(struct plan *plan, struct binary *binary, const struct list *words,
                          bool relocatable, binary_opener *open);
/* Whether a word of .libs names a library of this makefile. */
bool names_sibling(struct plan *plan, const char *word);
/* Whether the sibling's device code takes part in its user's device link. */
bool sibling_is_relocatable(const struct sibling *sibling);

#endif
