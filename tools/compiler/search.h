/*
 * Where a command looks for headers, in the order that gcc and clang do. It is read from the
 * command itself, so it holds for every flag that reached it, whoever set that.
 */
#ifndef KMK_COMPILER_SEARCH_H
#define KMK_COMPILER_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

#include "compiler/command.h"
#include "graph/job.h"

/*
 * The #include lines of a file, read without a preprocessor. Every branch of an #if counts, so they
 * name at least what the compiler reads, unless a macro names the header.
 */

struct include {
	const char *name; /* NULL if a macro gives it */
	bool quoted;
	bool probe; /* __has_include */
	bool next;  /* #include_next */
};

struct includes {
	struct include *items;
	size_t count;
};

/* Each file is read once. `roughly` is for large system headers: lines in comments count too. */
const struct includes *includes_of(const char *path, bool roughly);
/* A source file's text without comments and line continuations; "" if it cannot be read. */
const char *code_of(const char *path);
/* Works in place. */
char *without_comments(char *text);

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

/* What a source's text leads to before any compile: a forecast, from every #include line in it. */

/* Whose headers to follow further: the project's, or the system's too. */
enum reach_depth { REACH_PROJECT, REACH_SYSTEM };

struct reach {
	struct list files;   /* the source, and all that it includes */
	struct list probed;  /* files that a __has_include finds */
	struct list unfound; /* the names that no folder has */
	struct list wanted;  /* where in the project those would be */
	bool computed;       /* some #include names its header through a macro */
};

struct reach reach_of(const struct job *job, enum reach_depth depth);

#endif
