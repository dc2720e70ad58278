/* What a program needs in order to compile and link against one of the libraries. */
#ifndef KMK_SHIP_CONSUMER_H
#define KMK_SHIP_CONSUMER_H

#include "graph/plan.h"

/* False for NULL, and for a placeholder. */
bool consumer_can_use(struct job *job);
/* Absolute, without links or "..". The file need not exist. */
char *consumer_path(const char *path);

/* The name by which programs include one of the library's .headers. */
const char *consumer_header_name(const struct binary *library, const char *header);
/* -I for the folders in which the .headers have those names, before any install. */
struct list consumer_header_includes(const struct binary *library);
/* -I for the toolkit and the .libs, if the library's .headers include anything from there. */
struct list consumer_toolkit_includes(const struct plan *plan, const struct binary *library);

/* These are flags for a C compiler. Each -L and -l is one word. */

/*
 * The .public_flags of the library and its siblings. Once `installed`, the project's own folders
 * are left out, since its .headers are then in INCLUDEDIR.
 */
struct list consumer_public_flags(const struct binary *library, bool installed);
/* The -l for the .so or the .a of this job. */
char *consumer_own_flag(const struct job *job);
/* What must follow the .so or the .a of this job. Its siblings lie in the same folder. */
struct list consumer_dependencies(const struct job *job);
/* All that links it where it was built. */
struct list consumer_link_flags(const struct plan *plan, const struct job *job);

#endif
