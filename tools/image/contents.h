/* Unpacking an image, and handing it to the reader of its kind. */
#ifndef KMK_IMAGE_CONTENTS_H
#define KMK_IMAGE_CONTENTS_H

#include "base/text.h"
#include "image/image.h"

/* Room to unpack into, reused for the images of one file. Zero it, and free `data`. */
struct scratch {
	unsigned char *data;
	size_t size;
	/* What `data` was unpacked from, which the next image may share. */
	const unsigned char *source;
};

/* The bytes of a cubin or PTX. They are good until the scratch is used again. */
const char *image_unpack(const struct image *image, struct scratch *scratch, struct span *bytes);
/*
 * Unpacks a cubin or PTX and fills in its kernels; other kinds stay as they are. Threads may each
 * read an image of their own at the same time.
 */
const char *image_read(struct image *image, struct scratch *scratch);

/*
 * The names of a compressed cubin's functions, without unpacking the rest. They come first in a
 * cubin, so a search for one kernel in a large library unpacks a small part of it.
 */

/* Kept from one image to the next. Zero it, and end with peek_finish. */
struct peek {
	void *decoder;
	struct buffer head;
};

typedef bool name_test(const char *symbol, const void *context);

/* False only if the image certainly has no kernel or device function that passes the test. */
bool peek_may_hold(struct peek *peek, const struct image *image, name_test *test,
                   const void *context);
void peek_finish(struct peek *peek);

#endif
