/* What changed between two builds of the same kernels. */
#ifndef KMK_ANALYSIS_COMPARE_H
#define KMK_ANALYSIS_COMPARE_H

#include "analysis/input.h"
#include "analysis/operand.h"

/* Which kernel of an old file is which kernel of a new one. */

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

/* The first six are amounts, which may have a tolerance. */
enum change_kind {
	CHANGE_REGISTERS,
	CHANGE_STACK,
	CHANGE_SHARED,
	CHANGE_SPILLS,
	CHANGE_INSTRUCTIONS,
	CHANGE_CODE_SIZE,
	CHANGE_PARAMS,
	CHANGE_LAUNCH,
	CHANGE_REMOVED,
	CHANGE_ADDED,
	CHANGE_KINDS,
	CHANGE_AMOUNTS = CHANGE_PARAMS,
};

struct change {
	enum change_kind kind;
	/* `kernel` is NULL when a whole arch came or went, and `arch` too for a whole file. */
	const char *path, *arch, *kernel;
	long old_amount, new_amount;     /* either may be UNKNOWN */
	const char *old_text, *new_text; /* for the other kinds, or NULL */
	bool worse;
};

struct changes {
	struct change *items;
	size_t count;
	size_t compared; /* kernels that both sides have, counted for each arch */
};

extern const char *const change_names[CHANGE_KINDS];

/*
 * Pairs files by the ends of their paths and kernels by arch and name, and appends what differs.
 * False if one side is a single binary and the other side has no file of its name.
 */
bool compare_operands(const struct operands *old, const struct operands *new,
                      struct changes *changes);

#endif
