#include "steps/preprocessed.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

HOT_LOOP bool is_name_character(char c)
{
	return (unsigned char)((c | 32) - 'a') < 26 || (unsigned char)(c - '0') < 10 || c == '_' ||
	       c == '$' || c & 0x80;
}

/* The name or number that ends just before `at`. A number may hold ' and a point. */
static const char *word_before(const struct row *row, const char *at, bool of_number)
{
	while (at > row->start &&
	       (is_name_character(at[-1]) || (of_number && (at[-1] == '\'' || at[-1] == '.'))))
		at--;
	return at;
}

static bool opens_raw_string(const struct row *row, const char *quote)
{
	const char *prefix = word_before(row, quote, false);

	return quote > prefix && quote[-1] == 'R' &&
	       one_of(copy_span(prefix, (size_t)(quote - prefix)), "R uR UR LR u8R");
}

static const char *raw_string_end(const struct row *row, const char *quote)
{
	size_t tag = strcspn(quote + 1, "( \n");
	const char *close = concat(")", copy_span(quote + 1, tag), "\"", NULL);
	const char *found = memmem(quote, (size_t)(row->text_end - quote), close, tag + 2);

	return found ? found + tag + 2 : row->text_end;
}

static bool separates_digits(const struct row *row, const char *quote)
{
	const char *word = word_before(row, quote, true);

	word += *word == '.';
	return word < quote && *word >= '0' && *word <= '9' && is_name_character(quote[1]);
}

HOT_LOOP const char *row_skip(const struct row *row, const char *at)
{
	char quote = *at;

	if ((quote != '"' && quote != '\'') || (quote == '\'' && separates_digits(row, at)))
		return at + 1;
	if (quote == '"' && opens_raw_string(row, at))
		return raw_string_end(row, at);
	for (at++; at < row->text_end && *at != '\n'; at++) {
		if (*at == quote)
			return at + 1;
		at += *at == '\\' && at + 1 < row->text_end;
	}
	return at;
}

struct row row_before(const struct buffer *text)
{
	const char *start = text->data ? text->data : "";

	return (struct row){.next = start,
	                    .text_end = start + text->size,
	                    .file = "\"\"",
	                    .file_size = 2,
	                    .next_line = 1};
}

/* `# LINE "FILE" FLAGS`, where flag 1 enters a file, 2 returns to one, and 3 is a system header. */
static void read_marker(struct row *row)
{
	char *rest;

	row->next_line = strtoul(row->start + 2, &rest, 10);
	if (rest[0] != ' ' || rest[1] != '"')
		return;
	row->file = rest + 1;
	row->marker_flags = row_skip(row, row->file);
	row->file_size = (size_t)(row->marker_flags - row->file);
	if (!row->main_file) {
		row->main_file = row->file;
		row->main_file_size = row->file_size;
		row->is_marker = true;
	}
	row->in_system_header = false;
	for (const char *flag = row->marker_flags; flag < row->end; flag++) {
		row->depth += (*flag == '1') - (*flag == '2');
		row->is_marker |= *flag == '1' || *flag == '2';
		row->in_system_header |= *flag == '3';
	}
	row->in_main_file = row->file_size == row->main_file_size &&
	                    memcmp(row->file, row->main_file, row->file_size) == 0;
}

HOT_LOOP bool row_next(struct row *row)
{
	while (row->next < row->text_end) {
		const char *at = row->next;

		while (*at == ' ' || *at == '\t')
			at++;
		row->start = at;
		row->line = row->next_line++;
		row->is_marker = false;
		while (at < row->text_end && *at != '\n') {
			const char *past = *at == '"' || *at == '\'' ? row_skip(row, at) : at + 1;

			for (; at < past; at++)
				row->next_line += *at == '\n';
		}
		row->end = at;
		row->next = at + 1;
		if (row->start == row->end)
			continue;
		if (row->start[0] != '#' || row->start[1] != ' ' || row->start[2] < '0' ||
		    row->start[2] > '9')
			return true;
		read_marker(row);
		if (row->is_marker)
			return true;
	}
	return false;
}

/* These never join a neighbour to form another token, so a space beside them means nothing. */
HOT_LOOP static bool stands_alone(char c)
{
	return c == '(' || c == ')' || c == '{' || c == '}' || c == '[' || c == ']' || c == ';' ||
	       c == ',';
}

/* Copies the row's tokens, with one space wherever white space keeps two of them apart. */
HOT_LOOP static char *copy_tokens(const struct row *row, char *to)
{
	bool spaced = true;

	for (const char *at = row->start; at < row->end;) {
		if (*at == ' ' || *at == '\t') {
			spaced = true;
			at++;
			continue;
		}
		if (spaced && !stands_alone(*at) && !stands_alone(to[-1]))
			*to++ = ' ';
		spaced = false;
		for (const char *past = *at == '"' || *at == '\'' ? row_skip(row, at) : at + 1;
		     at < past;)
			*to++ = *at++;
	}
	return to;
}

HOT_LOOP struct digest text_tokens(const struct buffer *text)
{
	char *tokens = reallocate(NULL, text->size + 2), *to = tokens;
	struct digest digest = NO_DIGEST;
	int zone = 0;

	*to++ = ';';
	for (struct row row = row_before(text); row_next(&row);) {
		int row_zone = row.in_system_header + 2 * row.in_main_file + 4 * (row.depth == 0);
		bool directive = *row.start == '#';

		if (row.is_marker)
			continue;
		if (row_zone != zone || directive) {
			digest = digest_bytes(digest, tokens, (size_t)(to - tokens));
			digest = digest_number(digest, (uint64_t)row_zone);
			to = tokens + 1;
			zone = row_zone;
		}
		if (directive)
			digest = digest_bytes(digest, row.start, (size_t)(row.end - row.start));
		else
			to = copy_tokens(&row, to);
	}
	digest = digest_bytes(digest, tokens, (size_t)(to - tokens));
	free(tokens);
	return digest;
}

/* __LINE__ and __FILE__ are plain literals by now. These are left to the compiler. */
bool text_reads_positions(const struct buffer *text)
{
	static const char prefix[] = "__builtin_";
	const char *at = text->data, *end = at ? at + text->size : NULL;

	while (at && (at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)))) {
		at += strlen(prefix);
		if (starts_with(at, "LINE") || starts_with(at, "COLUMN") ||
		    starts_with(at, "FILE") || starts_with(at, "source_location"))
			return true;
	}
	return false;
}

/* It is the function __nvvm_reflect or LLVM's name for it, with the argument "__CUDA_ARCH". */
bool text_reads_arch(const struct buffer *text)
{
	static const char *const signs[] = {"nvvm_reflect", "nvvm.reflect", "__CUDA_ARCH\""};

	for (size_t i = 0; text->size && i < COUNT_OF(signs); i++)
		if (memmem(text->data, text->size, signs[i], strlen(signs[i])))
			return true;
	return false;
}

/*
 * Each row keeps its file, and each file its includer, so the compiler warns of the same things.
 * cicc also counts the lines of its whole input, whatever the markers say, and that count shows in
 * the IR of some code. Blank lines bring it to a round number wherever another file's code begins,
 * so that what is added to one header seldom moves the files after it.
 */
HOT_LOOP struct buffer text_without_lines(const struct buffer *text)
{
	static char blank_lines[2048];
	struct buffer flat = {0};
	size_t lines = 0;
	bool after_marker = false;

	memset(blank_lines, '\n', sizeof(blank_lines));
	for (struct row row = row_before(text); row_next(&row); after_marker = row.is_marker) {
		const char *rest = row.is_marker ? row.marker_flags : row.start;

		if (after_marker && !row.is_marker) {
			buffer_add_bytes(&flat, blank_lines,
			                 sizeof(blank_lines) - lines % sizeof(blank_lines));
			lines = 0;
		}
		lines += row.is_marker ? 1 : 1 + row.next_line - row.line;
		buffer_add(&flat, "# 1 ");
		buffer_add_bytes(&flat, row.file, row.file_size);
		if (!row.is_marker)
			buffer_add(&flat, row.in_system_header ? " 3\n" : "\n");
		buffer_add_bytes(&flat, rest, (size_t)(row.end - rest));
		buffer_add(&flat, "\n");
	}
	return flat;
}

/* A name with an escape in it is spelled another way in a diagnostic, so it always counts. */
static bool is_named_in(const struct row *row, const char *diagnostics)
{
	return row->file_size < 2 || memchr(row->file, '\\', row->file_size) ||
	       memmem(diagnostics, strlen(diagnostics), row->file + 1, row->file_size - 2);
}

struct digest text_positions(struct digest digest, const struct buffer *text,
                             const char *diagnostics)
{
	const char *file = NULL;
	bool named = false;

	for (struct row row = row_before(text); *diagnostics && row_next(&row);) {
		if (row.file != file) {
			file = row.file;
			named = is_named_in(&row, diagnostics);
		}
		if (!named || row.is_marker)
			continue;
		digest = digest_number(digest_bytes(digest, row.file, row.file_size), row.line);
		digest = digest_bytes(digest, row.start, (size_t)(row.end - row.start));
	}
	return digest;
}
