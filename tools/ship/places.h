/* Where an install puts things. */
#ifndef KMK_SHIP_PLACES_H
#define KMK_SHIP_PLACES_H

#include <stdbool.h>

/* The folders are absolute, and without DESTDIR. */
struct install_dirs {
	const char *destdir; /* or "" */
	const char *prefix, *bindir, *libdir, *includedir;
	const char *package;
	const char *images, *cmake, *pkgconfig;
	bool in_wheel;
};

/* From the environment, where the recipe put them. Dies on a value that cannot be used. */
struct install_dirs places_load(void);

#endif
