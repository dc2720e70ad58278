/*
 * The names of a compressed cubin's functions, without unpacking the rest. They come first in a
 * cubin, so a search for one kernel in a large library unpacks a small part of it.
 */
#ifndef KMK_IMAGE_PEEK_H
#define KMK_IMAGE_PEEK_H

#include "base/text.h"
#include "image/image.h"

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
