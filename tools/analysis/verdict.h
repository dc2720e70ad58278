/* The outcome of the checks on one file. */
#ifndef KMK_ANALYSIS_VERDICT_H
#define KMK_ANALYSIS_VERDICT_H

#include "base/list.h"

/* Whole sentences with thing, cause and fix. They do not name the file: the caller does. */
struct verdict {
	struct list failures;
	struct list unchecked; /* checks that could not be made, and why */
};

#endif
