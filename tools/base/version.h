/* The release, which the Makefile reads from here too. */
#ifndef KMK_BASE_VERSION_H
#define KMK_BASE_VERSION_H

#define KMK_VERSION "0.3.0"

#endif
