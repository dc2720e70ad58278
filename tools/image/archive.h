/* The members of an ar archive, in the GNU and BSD forms. */
#ifndef KMK_IMAGE_ARCHIVE_H
#define KMK_IMAGE_ARCHIVE_H

#include "image/span.h"

#define ARCHIVE_MAGIC "!<arch>\n"

typedef const char *member_visitor(struct span name, struct span content, void *context);

/* Stops at the first problem, its own or the visitor's. */
const char *archive_walk(struct span bytes, member_visitor *visit, void *context);

#endif
