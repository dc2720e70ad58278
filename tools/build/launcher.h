/* Putting a cache, or any other command, before the compiler. */
#ifndef KMK_BUILD_LAUNCHER_H
#define KMK_BUILD_LAUNCHER_H

#include "build/work.h"

bool launcher_is(const struct plan *plan, const char *program);
/* Adds what ccache needs to give right results. `files` are the project's files in the compile. */
void launcher_configure(struct work *work, const struct list *files);
struct list launcher_wrap(const struct plan *plan, const struct list *argv);

#endif
