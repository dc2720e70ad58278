/* Finding a library such as cublas or cudnn, in whatever layout the machine has. */
#ifndef KMK_CUDA_LIBRARIES_H
#define KMK_CUDA_LIBRARIES_H

#include "cuda/toolkit.h"

struct found_library {
	const char *name;
	const char *file;    /* its base name; NULL for one that is left to the linker's search */
	const char *folder;  /* NULL where the linker and the loader look by themselves */
	const char *include; /* its headers, unless the compiler finds them anyway */
	bool foreign;        /* in another toolkit, whose other files must not hide those of ours */
	bool stub;           /* only for linking: never a run path */
};

/* Returns what is wrong, with the fix, or NULL. */
const char *library_find(const struct toolkit *toolkit, variable_lookup *variable, const char *name,
                         struct found_library *found);
/* Adds -L, -l and, for a shared library outside the system's folders, its run path. */
void library_add_flags(const struct found_library *found, struct list *flags);

#endif
