/* What the flags of nvcc's steps mean for reusing their results. */
#ifndef KMK_STEPS_STEP_FLAGS_H
#define KMK_STEPS_STEP_FLAGS_H

#include "base/list.h"

/* What a compile's flags let into its output, besides the code. */
struct leaks {
	bool device_lines; /* positions in the source reach the device code */
	bool host_lines;   /* they may reach the host code */
	bool file_names;   /* so may the names of the temporary files */
};

/*
 * Each takes a step's program and flags, for the host compiler and for the toolkit's programs, and
 * adds to the leaks. Returns NULL, or why the step cannot be stored: it may read or write a file
 * that we do not know of.
 */
const char *host_step_flags_examine(const struct list *settings, struct leaks *leaks);
const char *device_step_flags_examine(const struct list *settings, struct leaks *leaks);

#endif
