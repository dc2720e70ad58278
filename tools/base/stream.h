/* Reading and writing an open file to its end. A false result leaves the cause in errno. */
#ifndef KMK_BASE_STREAM_H
#define KMK_BASE_STREAM_H

#include "base/text.h"

bool write_all(int fd, const void *bytes, size_t size);
/* Appends to the buffer. */
bool read_all(int fd, struct buffer *content);

#endif
