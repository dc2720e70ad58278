/* What an argument of a command stands for: a binary, a wheel, a folder or a saved baseline. */
#ifndef KMK_ANALYSIS_OPERAND_H
#define KMK_ANALYSIS_OPERAND_H

#include "analysis/input.h"

struct subjects {
	struct input *items;
	size_t count;
	struct list unbuilt;      /* the paths of a build's skipped and failed outputs */
	bool is_binary, is_build; /* neither: a wheel, a plain folder or saved JSON */
	bool keeps_host_code;     /* set by the caller, to take files with no device code too */
};

/* On bad input, each of these exits with one line that names the file and the cause. */

/* Adds a binary, the outputs in a kernels.json, or a bundle's binaries, with images listed. */
void subjects_open(const char *path, enum binary_scope scope, struct subjects *subjects);
/* Reads the kernels of all that was added. */
void subjects_read(struct subjects *subjects);
/* Opens and reads one argument, which may also be JSON saved from `kmk inspect`. */
struct subjects subjects_load(const char *path);
/* Does nothing if `problem` is NULL. */
void subject_check(const char *path, const char *problem);
/* Names the outputs that a build skipped, which the result leaves out. */
void subjects_note_unbuilt(const struct subjects *subjects);

#endif
