/* What a binary has besides a library's settings if KERNELS_PYTHON declares it. */
#ifndef KMK_GRAPH_MODULE_H
#define KMK_GRAPH_MODULE_H

#include "graph/plan.h"

/* Modules lie below this folder of the build folder, which suits PYTHONPATH. */
#define MODULE_FOLDER "python"

/*
 * Before the binary's libraries are found: reads .abi3, and gives the compiles Python's headers.
 * For a binary that is no module, it only refuses .abi3.
 */
void module_open(struct plan *plan, struct binary *binary, const struct layers *layers);
/* Its file, relative to the build folder. */
char *module_file(const struct binary *binary);
/* The packages that must be imported before it, since they load libraries that it needs. */
struct list module_imports(const struct binary *binary);
/* What to load in place of those imports. The other libraries lie beside these. */
struct list module_libraries(const struct binary *binary);

#endif
