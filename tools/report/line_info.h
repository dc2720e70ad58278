/*
 * A source compiled once more as its job compiles it, but with -lineinfo. The copy tells which
 * source line each instruction of the real output came from.
 */
#ifndef KMK_REPORT_LINE_INFO_H
#define KMK_REPORT_LINE_INFO_H

#include "analysis/input.h"
#include "graph/job.h"

/*
 * The copy's kernels: as a cubin if the arch is `real`, else as PTX. It is kept in the state folder
 * until the job's inputs change. NULL, after a warning, if it does not compile.
 */
const struct input *lined_copy(const struct job *compile, struct arch arch);

#endif
