/*
 * The preprocessor's output, which is all that the later steps of a compile read: rows of code,
 * and markers such as `# 12 "k.cu"` that say where the next row came from. It may hold any byte.
 */
#ifndef KMK_STEPS_PREPROCESSED_H
#define KMK_STEPS_PREPROCESSED_H

#include "base/hash.h"
#include "base/text.h"

/* One line of code, or several if a raw string spans them. */
struct row {
	const char *start, *end; /* without indentation and the line break */
	const char *file;        /* as its marker spells it, with the quotes */
	size_t file_size;
	unsigned long line;
	bool in_system_header;    /* where compilers keep their warnings to themselves */
	bool in_main_file;        /* where they say more, as of unused functions */
	bool is_marker;           /* it enters or leaves an included file; others are passed over */
	const char *marker_flags; /* of such a marker, up to `end` */

	const char *next, *text_end, *main_file;
	size_t main_file_size;
	unsigned long next_line;
	int depth;
};

/* The position before the first row. */
struct row row_before(const struct buffer *text);
/* Moves to the next row that is not blank. False at the end. */
bool row_next(struct row *row);
/* If a string or character literal opens at `at`, where it ends; else `at` + 1. */
const char *row_skip(const struct row *row, const char *at);
bool is_name_character(char c);

/* Equal for texts that differ only in line numbers, file names and white space between tokens. */
struct digest text_tokens(const struct buffer *text);
/* Whether the code asks the compiler for its own position, as std::source_location does. */
bool text_reads_positions(const struct buffer *text);
/* Whether it asks cicc for the arch, which the preprocessor does not see. */
bool text_reads_arch(const struct buffer *text);
/* The same code with every row on line 1, so that nothing made from it changes when lines move. */
struct buffer text_without_lines(const struct buffer *text);
/* Adds the rows of each file that the diagnostics name: while those stay, the diagnostics do. */
struct digest text_positions(struct digest digest, const struct buffer *text,
                             const char *diagnostics);

#endif
