/*
 * The JSON of `kmk inspect`, written and read back. Projects keep it as a baseline for years, so
 * within a schema a field may be added, and none may go or change its meaning.
 */
#ifndef KMK_ANALYSIS_BASELINE_H
#define KMK_ANALYSIS_BASELINE_H

#include "analysis/input.h"
#include "base/json.h"
#include "base/text.h"

#define BASELINE_SCHEMA 1

struct baseline_options {
	bool headers_only;
	int threads; /* these two as for kernel_occupancy */
	long dynamic_shared;
};

/* One image as an object, with a line for each kernel. */
void baseline_add_image(struct json *json, const struct image *image,
                        const struct baseline_options *options);

/*
 * Refuses JSON with no schema number or a newer one. This function and the next return NULL, or
 * an allocated phrase that says what is wrong.
 */
char *baseline_check_schema(const struct json_value *root);
/* Reads what `kmk diff` compares from one item of "files". The path is borrowed. */
char *baseline_read_file(const struct json_value *file, struct input *input);

#endif
