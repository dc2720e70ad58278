/* The members of an ar archive, in the GNU and BSD forms. */
#ifndef KMK_IMAGE_ARCHIVE_H
#define KMK_IMAGE_ARCHIVE_H

#include "base/list.h"
#include "image/span.h"

#define ARCHIVE_MAGIC "!<arch>\n"

/* Returns NULL to go on, or a problem. */
typedef const char *member_visitor(struct span name, struct span content, void *context);

/* Visits each member in order. Stops at the first problem in the archive or from the visitor. */
const char *archive_walk(struct span bytes, member_visitor *visit, void *context);
/*
 * A thin archive holds no members, but their paths, which start from its own folder unless they
 * are absolute. Empty for any other file.
 */
struct list thin_archive_paths(struct span bytes);

#endif
