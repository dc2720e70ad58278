/* What jobs relied on besides the files that their tools report. Each part below has a file. */
#ifndef KMK_COMPILER_LOOKUPS_H
#define KMK_COMPILER_LOOKUPS_H

#include "compiler/search.h"

/*
 * The files that __has_include, __has_include_next, __has_embed and #embed look for. No compiler
 * reports those. A name that stands in the text is read there. Where a macro has a part in it, the
 * compiler is asked: it lists its definitions in order (-dD), and then expands the conditions.
 */

/* A path in either of the first two lists may be a file that was found, or one that was not. */
struct probes {
	struct list own, shared; /* asked for by the project's files, and by the system's */
	struct list entered;     /* if the compiler was asked: every header that it read */
};

/* The compiler is asked once at most, and needs the job's temporary folder. */
enum asking { ASK_NEVER, ASK_IF_NEEDED, ASK_ALWAYS };

/* `files` are those of the job's compile, as far as they are known. */
struct probes probes_of(const struct job *job, const struct search *search,
                        const struct list *files, enum asking asking);

/*
 * What a compile relied on besides the files that it reports. A dependency file leaves out the
 * paths that were tried in vain, the files that __has_include found, precompiled headers, and, for
 * system folders, the symbolic links that led to a header. Each of those can change what the next
 * compile reads.
 */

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
                                    const struct list *files, enum asking asking);

/*
 * The files that the host compiler's driver reads for its flags, or hands to its programs: specs,
 * plugins, profiles, lists and the like. It names them itself under -###, so that no table of
 * options has to be complete.
 */

/* For a job that has its temporary folder. Some of the paths must stay absent. */
struct list driver_files(const struct job *job, const struct command *command);
/* The file system's time when the job made that folder. */
int64_t job_began(const struct job *job);
/*
 * Adds the file that an option's value names, if it does. One that was written since the job began
 * is an output, such as a listing or a map.
 */
void add_named_file(const struct job *job, const char *value, struct list *files);
/* Adds a program, and the one that it starts if it is a script that does no more. */
void add_program(const struct job *job, const char *path, struct list *files);

/*
 * What a link relied on besides the files that it reports: those that its flags name, and the paths
 * where a library was looked for in vain. nvlink reports nothing at all.
 */

/* Adds those paths to `files`, which holds what the linker reported. Some are absent. */
void link_search(const struct job *job, const struct command *command, struct list *files);

#endif
