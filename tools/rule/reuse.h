/* Making a cubin or PTX file from the PTX that another output of the same source left behind. */
#ifndef KMK_RULE_REUSE_H
#define KMK_RULE_REUSE_H

#include "compiler/arch_use.h"
#include "run/work.h"

/* Makes machine code of PTX, with the job's flags. `front` is the arch that the PTX is for. */
enum result assemble_ptx(struct work *work, const char *ptx, struct arch front, const char *cubin);
/* After a compile with --keep: stores its PTX for the others. */
void reuse_keep(struct work *work, const struct arch_use *use);
/* False if there is none that is surely the same. Otherwise sets *result. */
bool reuse_leader(struct work *work, const struct arch_use *use, enum result *result);

#endif
