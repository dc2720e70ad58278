/* PTX text: its head, and the signatures of its kernels. */
#ifndef KMK_IMAGE_PTX_H
#define KMK_IMAGE_PTX_H

#include "image/image.h"

enum ptx_likeness { PTX_UNLIKE, PTX_ONLY_COMMENTS, PTX_LIKE };

enum ptx_likeness ptx_likeness(struct span text);
/* Fills in what a fatbin entry would say of this PTX. */
const char *ptx_describe(struct span text, struct image *image);
const char *ptx_read(struct span text, struct image *image);

#endif
