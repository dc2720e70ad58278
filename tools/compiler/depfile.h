/* The first rule of a dependency file. */
#ifndef KMK_COMPILER_DEPFILE_H
#define KMK_COMPILER_DEPFILE_H

#include "base/list.h"

enum depfile_writer {
	WRITTEN_BY_NVCC,   /* escapes spaces alone */
	WRITTEN_BY_GCC,    /* also writes \# and $$ */
	WRITTEN_BY_LINKER, /* escapes or not, so some of the paths may name no file */
};

/* The prerequisites, cleaned, in order and without repeats. Empty if there is no rule. */
struct list depfile_parse(const char *text, enum depfile_writer writer);

#endif
