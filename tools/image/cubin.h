/* Cubins of ELF ABI 7 and 8. docs/formats.md describes what is read. */
#ifndef KMK_IMAGE_CUBIN_H
#define KMK_IMAGE_CUBIN_H

#include "image/image.h"

/* Fills in what a fatbin entry would say of this cubin. */
const char *cubin_describe(struct span bytes, struct image *image);
const char *cubin_read(struct span bytes, struct image *image);

#endif
