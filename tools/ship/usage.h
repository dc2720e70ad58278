/*
 * What a program needs in order to compile and link against one of the libraries. pkg-config,
 * CMake, cargo and kernels-usage each write this in their own syntax, and decide nothing.
 */
#ifndef KMK_SHIP_USAGE_H
#define KMK_SHIP_USAGE_H

#include "graph/plan.h"

/* Where an install puts things. The folders are absolute, and without DESTDIR. */
struct install_dirs {
	const char *destdir; /* or "" */
	const char *prefix, *bindir, *libdir, *includedir;
	const char *package;
	const char *images, *cmake, *pkgconfig;
	bool in_wheel; /* the prefix is "/", which stands for the package */
	bool in_place; /* the files are only linked to, so they are neither read nor changed */
};

struct usage {
	const struct install_dirs *dirs; /* NULL in the build folder */
	struct list header_dirs;         /* for -I, relative to INCLUDEDIR */
	struct list include_dirs;        /* for -I, after those; absolute */
	const char *standard;            /* of C++ and CUDA, as "c++20"; or NULL */
	struct list c_flags, cxx_flags;  /* the rest, for the host compiler */
	struct list cuda_flags;          /* and escaped for nvcc */

	/* The library, then its siblings. They lie in one folder. */
	struct usage_library {
		const struct job *job;
		const char *file;
		const char *flag; /* the -l that takes this form of it */
		bool whole;       /* every member is to be linked */
	} * libraries;
	size_t library_count;
	struct list link_flags; /* to follow those; each -L and -l is one word */
	bool run_path;          /* the loader must be told the libraries' folder */
	bool device_link;       /* is left to the user */
	bool own_toolkit; /* a wheel cannot name the toolkit's folders, so its user finds them */
};

/* False for NULL, and for a placeholder. */
bool job_is_usable(struct job *job);
/* For the job of a .so or a .a. */
struct usage usage_of(const struct plan *plan, const struct job *job,
                      const struct install_dirs *dirs);
/* The name by which programs include one of the binary's .headers. */
const char *usage_header_name(const struct binary *binary, const char *header);
/* For a format with one list for C and C++: all but the header_dirs. */
struct list usage_compile_flags(const struct usage *usage);
/* Adds the flags that take the libraries, from that number on. */
void usage_add_library_flags(const struct usage *usage, size_t first, struct list *flags);
/* All that links it in the build folder. */
struct list usage_link_flags(const struct usage *usage);

/* The text of NAME.pc. Dies on a word that it cannot hold, or gives NULL for a wheel. */
char *pc_file_text(const struct plan *plan, const struct binary *library,
                   const struct install_dirs *dirs);

/* The values of rustc's -L, -l and -C link-arg. A zeroed one is empty. */
struct rust_link {
	struct list folders, libraries, arguments;
};

void rust_link_add(struct rust_link *link, const struct usage *usage);

#endif
