/* A whole file in memory, read-only: mapped where it can be, else read (a pipe, say). */
#ifndef KMK_BASE_MAPPING_H
#define KMK_BASE_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

struct mapping {
	unsigned char *data;
	size_t size;
	bool mapped;
};

/* A false result leaves the cause in errno. */
bool mapping_open(const char *path, struct mapping *mapping);
/* For reading forwards: lets a range leave resident memory. It can still be read. */
void mapping_release(const struct mapping *mapping, const unsigned char *start, size_t size);
void mapping_close(struct mapping *mapping);

#endif
