/* Making a cubin or PTX file from the PTX that another output of the same source left behind. */
#ifndef KMK_BUILD_REUSE_H
#define KMK_BUILD_REUSE_H

#include "build/arch_use.h"
#include "build/work.h"

/* After a compile with --keep: stores its PTX for the others. */
void reuse_keep(struct work *work, const struct arch_use *use);
/* False if there is none that is surely the same. Otherwise sets *result. */
bool reuse_leader(struct work *work, const struct arch_use *use, enum result *result);

#endif
