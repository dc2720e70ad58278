/* kernels-sass and kernels-ptx: the code that the build made, beside its source. */
#ifndef KMK_REPORT_CODE_H
#define KMK_REPORT_CODE_H

#include "analysis/listing.h"
#include "analysis/selection.h"
#include "report/inventory.h"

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
