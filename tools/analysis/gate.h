/* What a build asks of a file before the file gets its final name. */
#ifndef KMK_ANALYSIS_GATE_H
#define KMK_ANALYSIS_GATE_H

#include <stdbool.h>

#include "analysis/budget.h"
#include "analysis/verdict.h"
#include "base/list.h"
#include "cuda/arch.h"

/* The archs of the file's images, from their headers alone. False if it holds none. */
bool gate_archs(const char *path, struct archs *archs);
/* A sentence if PTX in the file calls a device function that nothing defines, else NULL. */
char *gate_unresolved(const char *path);
/* Each name must be a kernel for each arch that the file holds. */
void gate_entries(const char *path, const struct list *entries, struct verdict *verdict);
/* Each name must be a defined, visible host symbol of the .so, .a or object. */
void gate_exports(const char *path, const struct list *names, struct verdict *verdict);
/*
 * Loads the .so in a child and calls the function. A missing driver makes it unchecked. `first` are
 * the paths of libraries that it needs and would not find from where it is.
 *
 * Unless `loader` is empty, that command does the loading. It gets more arguments: a file
 * descriptor, the function, and the libraries in order. To the first it writes "refused CAUSE", or
 * else "loaded " and then "returned N".
 */
void gate_call(const char *path, const char *function, const struct list *first,
               const struct list *loader, struct verdict *verdict);
/* As gate_call; a NULL `function` only loads. True if all went well, with the call's result. */
bool gate_load(const char *path, const char *function, int *result, struct verdict *verdict);

/*
 * Why images of these archs, made by that toolkit, cannot load on the GPU with that driver; NULL
 * if they can. Versions read 13020 for 13.2. A GPU number or driver of 0 is unknown, and passes.
 */
char *gate_load_problem(const struct archs *archs, int toolkit, int gpu, int driver);

/* .max_glibc: whether a linked binary loads on a Linux of that age. */

/*
 * Fails if the file needs a glibc after 2.`minor`, or a libstdc++ or libgcc that is newer than the
 * wheel tag manylinux_2_`minor` allows. The failure names the symbols.
 */
void gate_glibc(const char *path, int minor, struct verdict *verdict);

#endif
