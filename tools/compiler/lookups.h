/*
 * What a compile relied on besides the files that it reports. A dependency file leaves out the
 * paths that were tried in vain, the files that __has_include found, precompiled headers, and, for
 * system folders, the symbolic links that led to a header. Each of those can change what the next
 * compile reads.
 */
#ifndef KMK_COMPILER_LOOKUPS_H
#define KMK_COMPILER_LOOKUPS_H

#include "compiler/probes.h"

/* A path in either list may be a file that was found, or one that must stay absent. */
struct lookups {
	struct list own;    /* in the project, and particular to this source */
	struct list shared; /* in system folders, or asked for by headers there */
};

/* `read` are the files that the compiler reported, source first; they are in the result too. */
struct lookups lookups_of(const struct job *job, const struct list *read);

/* Those that can be known before the compile. The arguments are as for probes_of. */
struct unreported {
	struct probes probes;
	struct list precompiled;
};

struct unreported unreported_inputs(const struct job *job, const struct search *search,
                                    const struct list *files, bool incomplete);

#endif
