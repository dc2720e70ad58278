/* Which kernel of an old file is which kernel of a new one. */
#ifndef KMK_ANALYSIS_PAIRING_H
#define KMK_ANALYSIS_PAIRING_H

#include "analysis/input.h"

struct placed_kernel {
	const struct image *image;
	const struct kernel *kernel; /* NULL on the side that lacks it */
};

struct kernel_pair {
	const char *arch;
	struct placed_kernel old, new;
};

struct pairing {
	struct kernel_pair *items; /* in order of arch and name; those only in the new file last */
	size_t count;
	struct list old_archs, new_archs; /* of the images that have kernels, or hide them */
};

/* Kernels go by arch and stable name (analysis/kernel_name.h). Both files must have been read. */
struct pairing pair_kernels(const struct input *old, const struct input *new);
/* Whether the parameters have the same sizes and offsets. */
bool kernels_take_same_params(const struct kernel *old, const struct kernel *new);

#endif
