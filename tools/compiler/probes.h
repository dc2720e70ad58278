/*
 * The files that __has_include, __has_include_next, __has_embed and #embed look for. No compiler
 * reports those. A name that stands in the text is read there. Where a macro has a part in it, the
 * compiler is asked: it lists its definitions in order (-dD), and then expands the conditions.
 */
#ifndef KMK_COMPILER_PROBES_H
#define KMK_COMPILER_PROBES_H

#include "compiler/search.h"

/* A path in either of the first two lists may be a file that was found, or one that was not. */
struct probes {
	struct list own, shared; /* asked for by the project's files, and by the system's */
	struct list entered;     /* if the compiler was asked: every header that it read */
};

/*
 * `files` are those of the job's compile, as far as they are known. With `incomplete`, the compiler
 * is asked in any case. It is asked once at most, and needs the job's temporary folder.
 */
struct probes probes_of(const struct job *job, const struct search *search,
                        const struct list *files, bool incomplete);

#endif
