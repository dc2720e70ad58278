/* Where an install puts things. */
#ifndef KMK_SHIP_PLACES_H
#define KMK_SHIP_PLACES_H

#include "graph/plan.h"

/* The folders are absolute, and without DESTDIR. */
struct places {
	const char *destdir; /* or "" */
	const char *prefix, *bindir, *libdir, *includedir;
	const char *package;
	const char *images; /* LIBDIR/kernels/PACKAGE */
};

/* From the environment, where the recipe put them. Dies on a value that cannot be used. */
struct places places_load(void);
/* The text of a library's .pc file. Dies on a path that such a file cannot hold. */
char *places_pkg_config(const struct places *places, const struct plan *plan,
                        const struct binary *library);

#endif
