/* The members of a zip file, which is what a Python wheel is. Zip64 is read too. */
#ifndef KMK_IMAGE_ZIP_H
#define KMK_IMAGE_ZIP_H

#include "image/span.h"

struct zip_member {
	struct span name, stored;
	uint64_t size; /* unpacked, as the directory claims */
	uint32_t method, checksum;
	bool encrypted;
};

/* Returns NULL to go on, or a problem. */
typedef const char *zip_visitor(const struct zip_member *member, void *context);

/* Whether the bytes start as a zip file does. */
bool zip_is_likely(struct span bytes);
/* Visits each member, without unpacking it. Stops at the first problem. */
const char *zip_walk(struct span bytes, zip_visitor *visit, void *context);
/* Unpacks the first `size` bytes, which the member must have. A whole one is also verified. */
const char *zip_unpack(const struct zip_member *member, unsigned char *to, size_t size);

#endif
