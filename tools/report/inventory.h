/* The kernels that a build holds, each with the source that it came from. */
#ifndef KMK_REPORT_INVENTORY_H
#define KMK_REPORT_INVENTORY_H

#include "analysis/input.h"
#include "graph/plan.h"

struct inventory_output {
	struct job *job;    /* with its record loaded */
	struct input input; /* holds no images unless it was built and could be read */
	bool repeats;       /* it is an archive of the same code as a shared library */
};

/* One kernel for one arch. */
struct inventory_kernel {
	const struct inventory_output *output;
	const struct job *compile; /* that compiled it; NULL if a link does not tell */
	const struct image *image;
	const struct kernel *kernel;
	const char *short_name, *template_name;
};

struct inventory {
	struct inventory_output *outputs; /* those of the manifest, in its order */
	struct inventory_kernel *kernels; /* output by output, each in the form that tells most */
	size_t output_count, kernel_count;
};

/* Reads every built output. One that cannot be read gets a warning, and has no kernels. */
struct inventory inventory_take(const struct plan *plan);
/* The kernel's source, or else its output. */
const char *inventory_source(const struct inventory_kernel *kernel);
/* "TILE=16 T=float" if its source or its binary has variants, else NULL. */
const char *inventory_variant(const struct inventory_kernel *kernel);
/* On the chip that it was built for; UNKNOWN for PTX and relocatable code. */
long occupancy_of(const struct image *image, const struct kernel *kernel);

#endif
