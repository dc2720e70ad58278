/* Unpacking an image, and handing it to the reader of its kind. */
#ifndef KMK_IMAGE_CONTENTS_H
#define KMK_IMAGE_CONTENTS_H

#include "image/image.h"

/* Room to unpack into, reused from one image to the next. Zero it, and free `data`. */
struct scratch {
	unsigned char *data;
	size_t size;
};

/*
 * Unpacks a cubin or PTX and fills in its kernels; other kinds stay as they are. Threads may each
 * read an image of their own at the same time.
 */
const char *image_read(struct image *image, struct scratch *scratch);

#endif
