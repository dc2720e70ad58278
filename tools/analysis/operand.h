/* What an argument of a command stands for: a binary, a wheel, a folder or a saved baseline. */
#ifndef KMK_ANALYSIS_OPERAND_H
#define KMK_ANALYSIS_OPERAND_H

#include "analysis/input.h"

/* The binaries in a folder or a wheel. Files of other kinds are passed over. */

/* All the binaries of one wheel may unpack to this much, and each to IMAGE_SIZE_LIMIT. */
#define BUNDLE_SIZE_LIMIT ((uint64_t)8 << 30)

struct bundle_walk {
	enum container_scope scope;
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

struct operands {
	struct input *items;
	size_t count;
	struct list unbuilt;      /* the paths of a build's skipped and failed outputs */
	bool is_binary, is_build; /* neither: a wheel, a plain folder or saved JSON */
	bool keeps_host_code;     /* set by the caller, to take files with no device code too */
};

/* On bad input, each of these exits with one line that names the file and the cause. */

/* Adds a binary, the outputs in a kernels.json, or a bundle's binaries, with images listed. */
void operands_open(const char *path, enum container_scope scope, struct operands *operands);
/* Reads the kernels of all that was added. */
void operands_read(struct operands *operands);
/* Opens and reads one argument, which may also be JSON saved from `kmk inspect`. */
struct operands operands_load(const char *path);
/* Does nothing if `problem` is NULL. */
void operand_check(const char *path, const char *problem);
/* Names the outputs that a build skipped, which the result leaves out. */
void operands_note_unbuilt(const struct operands *operands);

#endif
