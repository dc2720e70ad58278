/* What a binary is linked with besides its members: outside libraries and the CUDA runtime. */
#ifndef KMK_GRAPH_BINARY_LIBS_H
#define KMK_GRAPH_BINARY_LIBS_H

#include "graph/plan.h"

/*
 * Before the members are made, since a library may ask for flags of them: finds those of
 * .packages, .optional_libs and -l, and `libs`, which are the words of .libs.
 */
void binary_find_libs(struct plan *plan, struct binary *binary, const struct layers *layers,
                      const struct list *libs);
/*
 * After the members are made, and after its siblings: adds what those archives and the members' own
 * flags ask of the link, and the runtime.
 */
void binary_finish_libs(struct plan *plan, struct binary *binary);
/* From "static", "shared" or "none". Any other word, or NULL, chooses nothing. */
enum cudart cudart_named(const char *word);

#endif
