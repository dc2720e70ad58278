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
	bool next;  /* #include_next */
	bool embed; /* #embed, which has folders of its own */
};

struct includes {
	struct include *items;
	size_t count;
	size_t leading; /* how many of them may be the first that the compiler obeys */
	/* #if, #elif, #define, #embed, push_macro and pop_macro, even inside a comment. */
	struct directive {
		unsigned long line;
		const char *text; /* after the #, on one line and without comments */
	} * directives;
	size_t directive_count;
	bool may_read_in_assembly; /* see mentions_assembler_input */
};

/* Each file is read once. `roughly` is for large system headers: lines in comments count too. */
const struct includes *includes_of(const char *path, bool roughly);
/* A source file's text without comments and line continuations; "" if it cannot be read. */
const char *code_of(const char *path);
/* Works in place. */
char *without_comments(char *text);
/* Whether the text has what looks like .incbin or .include, or like a piece of one. */
bool mentions_assembler_input(const char *text);

struct search {
	struct list folders;  /* all of them, in order */
	size_t quoted_only;   /* how many, from the first, are only for #include "NAME" */
	struct list system;   /* those among them that are the toolkit's or the host compiler's */
	struct list included; /* the names that are read before the source, as by -include */
	struct list embed_folders, assembler_folders;
	const char *words; /* all of the flags, with those in response files */
	bool has_stub;     /* nvcc also compiles host code of its own making */
};

/* For a job that runs nvcc or the host compiler. */
struct search search_of(const struct job *job);
/* The paths that are tried for an include in the file `from`, in order. */
struct list search_candidates(const struct search *search, const char *from,
                              const struct include *include);
/*
 * The paths that are tried for a precompiled header, which only the first header of a compile can
 * have. A folder of them comes with its files.
 */
struct list search_precompiled(const struct job *job, const struct search *search);
/* Adds those for one header's path. */
void search_add_precompiled(const char *header, struct list *paths);
/* Whether the path lies in a system folder. */
bool search_is_system(const struct search *search, const char *path);
/*
 * Equal for two paths if their #include lines lead to the same files: the same name in the same
 * folder, by whatever links and ".." it was reached.
 */
char *search_header_key(const char *path);

/* What a source's text leads to before any compile: a forecast, from every #include line in it. */

/* Whose headers to follow further: the project's, or the system's too. */
enum scan_depth { SCAN_PROJECT, SCAN_SYSTEM };

struct include_scan {
	struct list files;   /* the source, and all that it includes */
	struct list unfound; /* the names that no folder has */
	struct list wanted;  /* where in the project those would be */
	bool computed;       /* an #include of the project names its header through a macro */
};

struct include_scan scan_includes(const struct job *job, enum scan_depth depth);

#endif
