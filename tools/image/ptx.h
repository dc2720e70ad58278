/* PTX text: its head, and the signatures of its kernels. */
#ifndef KMK_IMAGE_PTX_H
#define KMK_IMAGE_PTX_H

#include "image/image.h"

enum ptx_likeness { PTX_UNLIKE, PTX_ONLY_COMMENTS, PTX_LIKE };

/* Tells PTX by its first token, which must be .version. */
enum ptx_likeness ptx_likeness(struct span text);
/* For PTX outside a fatbin: sets the fields that an entry's header would give. */
const char *ptx_describe(struct span text, struct image *image);
/* Adds the kernels, with their parameters and launch bounds, and sets `unresolved`. */
const char *ptx_read(struct span text, struct image *image);

#endif
