/* The images and kernels that --arch and --kernel ask for. */
#ifndef KMK_ANALYSIS_SELECTION_H
#define KMK_ANALYSIS_SELECTION_H

#include "analysis/input.h"
#include "base/arguments.h"

/* An empty list asks for everything. */
struct selection {
	struct list archs, globs;
};

/* Exits on a word that is no arch. */
struct selection selection_read(const struct arguments *arguments);
/* A glob may match the symbol, the C++ signature, ops::fill<int>, ops::fill or fill. */
bool selection_has_kernel(const struct selection *selection, const char *symbol);
/* Before input_read: drops the images that can be ruled out without unpacking them in full. */
void selection_keep_images(const struct selection *selection, struct input *input);
/* Drops the other kernels and device functions, and the images that are left with none. */
void selection_keep_kernels(const struct selection *selection, struct input *input);
/* Says that nothing matched, and returns the exit status for that. */
int selection_complain(const struct selection *selection);

#endif
