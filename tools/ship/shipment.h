/*
 * What is shipped, and where: the one list behind an install and a wheel.
 *
 * A wheel is an install into a Python package. Its goal passes `wheel_dirs`, and packs each file's
 * shipped_content under `path + 1`. That name starts at the package's folder, except for a module
 * (job->rule->module), whose name starts at site-packages. So the package gets:
 *
 *   libNAME.so, images, kernels.json   one copy of each library, under its soname, and no links
 *   bin/                               programs (job->rule->program), for launchers to run
 *   include/                           the .headers
 *   share/cmake/, share/pkgconfig/     for each library with .headers; the folder is their prefix
 *
 * -lNAME and ctypes find such a library only if it was linked with a soname that has no version.
 * An archive is there only if such a description names it. Run paths and descriptions name no
 * folder of this machine. What was skipped is left out, and the goal decides what to say of that.
 */
#ifndef KMK_SHIP_SHIPMENT_H
#define KMK_SHIP_SHIPMENT_H

#include <sys/types.h>

#include "ship/usage.h"

struct shipped_file {
	const char *path;               /* in one of the install_dirs */
	struct job *job;                /* that made it; NULL for a header, description or link */
	const char *from, *text, *link; /* one of them */
	const char *run_path;           /* in place of the one that it was linked with; or NULL */
	mode_t mode;                    /* S_IFLNK for a link */
	const char *sha256;             /* of its content */
};

struct shipment {
	const struct plan *plan;
	const struct install_dirs *dirs;
	struct shipped_file *files; /* the manifest is the last; a wheel of modules has none */
	size_t count;
	struct map digests; /* by path */
};

extern const struct install_dirs wheel_dirs;

/* Whether the job's output is shipped, once it is built. */
bool shipment_takes(const struct plan *plan, const struct install_dirs *dirs,
                    const struct job *job);
/* After a build. Dies on what cannot be shipped, as two files with one place. Writes nothing. */
struct shipment shipment_of(const struct plan *plan, const struct install_dirs *dirs);
/* The bytes to write, or a link's target. They are those of `from`, unless `run_path` is set. */
struct buffer shipped_content(const struct shipped_file *file);

#endif
