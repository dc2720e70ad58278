/* Where an install puts things. */
#ifndef KMK_SHIP_PLACES_H
#define KMK_SHIP_PLACES_H

/* The folders are absolute, and without DESTDIR. */
struct places {
	const char *destdir; /* or "" */
	const char *prefix, *bindir, *libdir, *includedir;
	const char *package;
	const char *images; /* LIBDIR/kernels/PACKAGE */
};

/* From the environment, where the recipe put them. Dies on a value that cannot be used. */
struct places places_load(void);

#endif
