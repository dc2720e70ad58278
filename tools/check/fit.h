/* Whether a file's kernels run on one GPU, decided as the driver decides it. */
#ifndef KMK_CHECK_FIT_H
#define KMK_CHECK_FIT_H

#include "check/input.h"

/* From best to worst. A file is as good as its worst kernel. */
enum fit_grade { FIT_NATIVE, FIT_JIT, FIT_LINK, FIT_PARTIAL, FIT_NO };

struct fit {
	enum fit_grade grade;
	struct list images;  /* the archs of the images that would be used */
	struct list missing; /* kernels that the file has only for other GPUs, sorted */
	const char *reason;  /* cause and fix, from FIT_LINK down; else NULL */
};

/* The input must have been opened with SCOPE_LOADABLE, and read. A driver of 0 is new enough. */
struct fit fit_judge(const struct input *input, int gpu, int driver);
/* native, jit, link, partial or no. */
const char *fit_name(enum fit_grade grade);
/* Whether every kernel runs, once an object or archive has been linked as usual. */
bool fit_passes(const struct input *input, const struct fit *fit);

#endif
