/* What a shared library or a program asks of the loader. */
#ifndef KMK_IMAGE_LINKAGE_H
#define KMK_IMAGE_LINKAGE_H

#include "image/span.h"

/* A symbol that another file must define. One with no name is a version that is needed bare. */
struct import {
	const char *name;
	const char *version; /* as "GLIBC_2.34"; NULL if it has none */
	bool weak;
};

/* The strings point into the file. */
struct linkage {
	struct import *imports; /* to be freed */
	size_t count;
	const char *run_path;     /* folders with ':' between them, or NULL */
	size_t run_path_at;       /* the offset of that text in the file */
	size_t entry_at;          /* and of its entry in the dynamic section */
	size_t bytes_after_entry; /* in that section */
};

/* NULL, or what is wrong with the file. A file that is linked statically needs nothing. */
const char *linkage_read(struct span file, struct linkage *linkage);
/* Changes the run path of the file that was read. The new one may be empty, but not longer. */
void linkage_set_run_path(const struct linkage *linkage, unsigned char *file, const char *folders);

#endif
