/* Cubins of ELF ABI 7 and 8. docs/formats.md describes what is read. */
#ifndef KMK_IMAGE_CUBIN_H
#define KMK_IMAGE_CUBIN_H

#include "image/image.h"

/* For a cubin outside a fatbin: sets the fields that an entry's header would give. */
const char *cubin_describe(struct span bytes, struct image *image);
/* Adds the kernels and device functions, with their resources, to a described image. */
const char *cubin_read(struct span bytes, struct image *image);

#endif
