/* Dependency files: reading one, and having the assembler write one. */
#ifndef KMK_COMPILER_DEPFILE_H
#define KMK_COMPILER_DEPFILE_H

#include "base/list.h"
#include "compiler/search.h"

/* The first rule of a dependency file. */

enum depfile_writer {
	WRITTEN_BY_NVCC,   /* escapes spaces alone */
	WRITTEN_BY_GCC,    /* also writes \# and $$ */
	WRITTEN_BY_LINKER, /* escapes or not, so some of the paths may name no file */
};

/* The prerequisites, cleaned, in order and without repeats. Empty if there is no rule. */
struct list depfile_parse(const char *text, enum depfile_writer writer);

/*
 * The files that the assembler reads for .incbin and .include, which no preprocessor sees. GNU as
 * lists them with --MD. clang's own assembler cannot, and under -flto none runs before the link, so
 * there a source whose text may have such a directive is compiled once more, for GNU as.
 */

/* Whether the job's object holds IR, so that the link will assemble it. */
bool assembler_runs_at_link(const struct job *job, const struct command *command);
/* Whether the job's own compile can list those files. */
bool assembler_can_report(const struct job *job, const struct command *command);
/* Has it do so. */
void assembler_request_report(const struct job *job, struct command *command);
/* The host compiler's flag for that, for one who runs nvcc's steps; or NULL if it is not wanted. */
const char *assembler_report_flag(const struct job *job, const struct command *command);
/* Gets the list from a compile of its own. False if that fails. */
bool assembler_ask(const struct job *job, const struct command *command);

/* The files on the list, if there is one. */
struct list assembler_files(const struct job *job);
/* The same, and the paths where the assembler would have found another file of that name first. */
struct list assembler_lookups(const struct job *job);

#endif
