/* Linking a binary with the host compiler. */
#ifndef KMK_RULE_HOST_LINK_H
#define KMK_RULE_HOST_LINK_H

#include "run/work.h"

/* The whole command. `form` has the flags that say what to make, as -shared. */
struct command host_link_command(const struct job *job, const struct list *form);
/* A rule's `run` for such a command. */
enum result host_link_run(struct work *work);

#endif
