/* Device code that a program keeps among its data, and hands to the driver by itself. */
#ifndef KMK_IMAGE_EMBEDDED_H
#define KMK_IMAGE_EMBEDDED_H

#include "image/fatbin.h"

/* Visits each whole fatbin, cubin and PTX text in the bytes. All else is passed over. */
void embedded_search(struct span bytes, struct fatbin_walk *walk);

#endif
