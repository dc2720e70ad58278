/* What rustc must be told in order to link the libraries. */
#ifndef KMK_SHIP_RUST_LINK_H
#define KMK_SHIP_RUST_LINK_H

#include "graph/plan.h"

/* The values of rustc's -L, -l and -C link-arg. A zeroed one is empty. */
struct rust_link {
	struct list folders, libraries, arguments;
};

/* Adds all that links the job's .so or .a where it was built. */
void rust_link_add(struct rust_link *link, const struct plan *plan, const struct job *job);

#endif
