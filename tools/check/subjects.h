/* What an argument of a command stands for: a binary, a build folder or a saved baseline. */
#ifndef KMK_CHECK_SUBJECTS_H
#define KMK_CHECK_SUBJECTS_H

#include "check/input.h"

struct subjects {
	struct input *items;
	size_t count;
	struct list unbuilt;      /* the paths of a build's skipped and failed outputs */
	bool is_binary, is_build; /* neither: saved JSON */
};

/* Each of these exits with one line that names the file and the cause. */

/* Adds a binary, or each output in a build's kernels.json, with its images listed. */
void subjects_open(const char *path, enum binary_scope scope, struct subjects *subjects);
/* Also takes the JSON of `kmk inspect`, and reads every kernel. */
struct subjects subjects_load(const char *path);
/* Does nothing if `problem` is NULL. */
void subject_check(const char *path, const char *problem);
/* Exits if the file holds no device code. */
void subject_need_images(const struct input *input);

#endif
