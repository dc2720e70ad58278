/* The binaries in a folder or a wheel. Files of other kinds are passed over. */
#ifndef KMK_ANALYSIS_BUNDLE_H
#define KMK_ANALYSIS_BUNDLE_H

#include "analysis/input.h"

/* All the binaries of one wheel may unpack to this much, and each to IMAGE_SIZE_LIMIT. */
#define BUNDLE_SIZE_LIMIT ((uint64_t)8 << 30)

struct bundle_walk {
	enum binary_scope scope;
	/* Gets each binary with its images listed, and must close it or keep it. */
	void (*visit)(struct input *input, void *context);
	void *context;
	const char *failed; /* after a problem: the file or member that has it */
};

/*
 * Both go in order of name or place, and return NULL or what is wrong. A folder is searched to any
 * depth, wheels included. Hidden names and links to folders are left out, and a file with several
 * names counts once. A member's path is the wheel's, a slash, and its own.
 */
const char *bundle_walk_folder(const char *path, struct bundle_walk *walk);
const char *bundle_walk_wheel(const char *path, struct span bytes, struct bundle_walk *walk);

#endif
