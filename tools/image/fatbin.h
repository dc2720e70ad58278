/* Fatbin containers: entry headers alone, with nothing unpacked. */
#ifndef KMK_IMAGE_FATBIN_H
#define KMK_IMAGE_FATBIN_H

#include "image/image.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

struct fatbin_walk {
	image_visitor *visit;
	void *context;

	/* Copied into each image. `container` goes up by one after each container. */
	size_t container;
	struct span member;
	bool relocatable;
};

/* Visits an image that lies outside any fatbin, as a container of its own. */
void fatbin_visit_lone(struct fatbin_walk *walk, struct image *image);
/* Visits the images of containers that lie back to back, perhaps with zeros between them. */
const char *fatbin_walk(struct span bytes, struct fatbin_walk *walk);
/* Finds the next whole container among other data, and moves `rest` past it. */
bool fatbin_find(struct span *rest, struct span *container);

#endif
