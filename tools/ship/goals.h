/* The goals and the command that give a build to others. Each returns the exit status. */
#ifndef KMK_SHIP_GOALS_H
#define KMK_SHIP_GOALS_H

#include "graph/plan.h"

/* Every check comes before the first write. */
int install_goal(struct plan *plan);
int uninstall_goal(struct plan *plan);
/* The lines that use each library from C, Python, Rust and Haskell. */
int usage_goal(struct plan *plan);
/* The directives that a crate's build script prints. */
int cargo_goal(struct plan *plan);
/* compile_commands.json, for clangd. */
int compdb_goal(struct plan *plan);

#endif
