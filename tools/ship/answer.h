/* What the goals for Python tell the package kernels_mk: one line of JSON on standard output. */
#ifndef KMK_SHIP_ANSWER_H
#define KMK_SHIP_ANSWER_H

#include "graph/job.h"

/* Each list holds its entries as JSON text. A zeroed answer is empty. */
struct answer {
	struct list modules, files;
	struct list sources; /* plain paths */
};

/* `path` is where the file is now. */
void answer_add_module(struct answer *answer, struct job *job, const char *path);
/* `file` is its name in the package. */
void answer_add_file(struct answer *answer, const char *file, const char *path);
/* `package` gets the files, and may be NULL. */
void answer_print(const struct answer *answer, const char *package);

#endif
