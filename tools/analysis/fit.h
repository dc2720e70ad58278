/* Whether a file's kernels run on one GPU, decided as the driver decides it. */
#ifndef KMK_ANALYSIS_FIT_H
#define KMK_ANALYSIS_FIT_H

#include "analysis/input.h"

/* From best to worst. A file is as good as its worst kernel. */
enum fit_grade { FIT_NATIVE, FIT_JIT, FIT_LINK, FIT_UNKNOWN, FIT_PARTIAL, FIT_NO };

struct fit {
	enum fit_grade grade;
	struct list images;  /* the archs of the images that would be used */
	struct list missing; /* kernels that the file has only for other GPUs, sorted */
	bool links_later;    /* FIT_LINK, in a file whose usual next step is that link */
	const char *reason;  /* cause and fix, from FIT_LINK down; else NULL */
};

/* The input must have been opened with SCOPE_LOADABLE, and read. */
struct fit fit_judge(const struct input *input, int gpu, struct driver driver);
/* native, jit, link, unknown, partial or no. */
const char *fit_name(enum fit_grade grade);
/* Whether every kernel runs, once an object or archive has been linked as usual. */
bool fit_passes(const struct fit *fit);

#endif
