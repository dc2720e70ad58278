/*
 * Where a command looks for headers, in the order that gcc and clang do. It is read from the
 * command itself, so it holds for every flag that reached it, whoever set that.
 */
#ifndef KMK_COMPILER_SEARCH_H
#define KMK_COMPILER_SEARCH_H

#include "compiler/command.h"
#include "compiler/includes.h"
#include "graph/job.h"

struct search {
	struct list folders;  /* all of them, in order */
	size_t quoted_only;   /* how many, from the first, are only for #include "NAME" */
	struct list system;   /* those among them that are the toolkit's or the host compiler's */
	struct list included; /* the names that are read before the source, as by -include */
	bool has_stub;        /* nvcc also compiles host code of its own making */
};

/* For a job that runs nvcc or the host compiler. */
struct search search_of(const struct job *job);
/* The paths that are tried for an include in the file `from`, in order. */
struct list search_candidates(const struct search *search, const char *from,
                              const struct include *include);
/* Whether the path lies in a system folder. */
bool search_is_system(const struct search *search, const char *path);
/*
 * Equal for two paths if their #include lines lead to the same files: the same name in the same
 * folder, by whatever links and ".." it was reached.
 */
char *search_place_key(const char *path);

#endif
