/* kernels-sass and kernels-ptx: the code that the build made, beside its source. */
#ifndef KMK_REPORT_CODE_H
#define KMK_REPORT_CODE_H

#include "analysis/input.h"
#include "analysis/listing.h"
#include "analysis/selection.h"
#include "graph/job.h"
#include "report/inventory.h"

/*
 * A source compiled once more as its job compiles it, but with -lineinfo. The copy tells which
 * source line each instruction of the real output came from.
 */

/*
 * The copy's kernels: as a cubin if the arch is `real`, else as PTX. It is kept in the state folder
 * until the job's inputs change. NULL, after a warning, if it does not compile.
 */
const struct input *line_info_copy(const struct job *compile, struct arch arch);

/* Each returns the exit status. */
int sass_goal(struct plan *plan);
int ptx_goal(struct plan *plan);

/* The kernels that KERNEL names. It has no glob if that is not set. */
struct selection code_selection(void);
/*
 * The listing of one kernel of an image in `file`. With the job that compiled it, it has source
 * lines even if the file has none. Exits if it cannot be listed.
 */
struct listing code_list(const struct input *file, const struct image *image,
                         const struct kernel *kernel, const struct job *compile,
                         const struct toolkit *toolkit);

#endif
