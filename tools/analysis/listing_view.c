#include "analysis/listing_view.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/kernel_name.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"

enum { VIEW_CONTEXT = 3, VIEW_WIDTH = 100, VIEW_SOURCE_LIMIT = 64 << 20 };

struct view_opcode {
	char *name;
	long count;
};

struct view_opcodes {
	struct view_opcode **items;
	size_t count;
	struct map by_name;
	long total;
};

/* Counts each instruction `weight` times. */
static void view_count(struct view_opcodes *opcodes, const struct listing *listing, long weight)
{
	for (size_t i = 0; i < listing->count; i++) {
		if (listing_is_label(&listing->lines[i]))
			continue;
		char *name = listing_opcode(&listing->lines[i]);
		struct view_opcode *opcode = map_get(&opcodes->by_name, name);

		if (opcode) {
			free(name);
		} else {
			opcode = allocate(sizeof(*opcode));
			opcode->name = name;
			map_put(&opcodes->by_name, name, opcode);
			opcodes->items =
				grow(opcodes->items, opcodes->count, sizeof(struct view_opcode *));
			opcodes->items[opcodes->count++] = opcode;
		}
		opcode->count += weight;
		opcodes->total += weight;
	}
}

static int view_opcode_order(const void *left, const void *right)
{
	const struct view_opcode *a = *(struct view_opcode *const *)left,
				 *b = *(struct view_opcode *const *)right;

	return labs(a->count) != labs(b->count) ? (labs(a->count) < labs(b->count) ? 1 : -1)
	                                        : strcmp(a->name, b->name);
}

/* The opcodes of `listing` less those of `less`, which may be NULL; the most frequent first. */
static struct view_opcodes view_opcodes(const struct listing *listing, const struct listing *less)
{
	struct view_opcodes opcodes = {0};

	view_count(&opcodes, listing, 1);
	if (less)
		view_count(&opcodes, less, -1);
	if (opcodes.count)
		qsort(opcodes.items, opcodes.count, sizeof(struct view_opcode *),
		      view_opcode_order);
	return opcodes;
}

static void view_free_opcodes(struct view_opcodes *opcodes)
{
	for (size_t i = 0; i < opcodes->count; i++) {
		free(opcodes->items[i]->name);
		free(opcodes->items[i]);
	}
	free(opcodes->items);
	map_free(&opcodes->by_name);
}

/* Ends the open line, going on to further ones if it gets long. */
static void view_add_opcodes(struct buffer *out, const struct view_opcodes *opcodes,
                             bool with_signs)
{
	size_t line_start = out->size;

	while (line_start && out->data[line_start - 1] != '\n')
		line_start--;
	for (size_t i = 0; i < opcodes->count && opcodes->items[i]->count; i++) {
		buffer_add(out, i ? "," : ":");
		if (out->size - line_start + strlen(opcodes->items[i]->name) + 8 > VIEW_WIDTH) {
			line_start = out->size + 1;
			buffer_add(out, "\n   ");
		}
		buffer_printf(out, with_signs ? " %+ld " : " %ld ", opcodes->items[i]->count);
		buffer_add_printable(out, opcodes->items[i]->name);
	}
	buffer_add(out, "\n");
}

/* The text of a line without its indentation, or "" if the file is not on this machine. */
static const char *view_source(const struct listing_line *line)
{
	static struct map files;
	struct list *lines = map_get(&files, line->file);
	struct stat info;

	if (!lines) {
		bool is_plain = stat(line->file, &info) == 0 && S_ISREG(info.st_mode) &&
		                info.st_size > 0 && info.st_size < VIEW_SOURCE_LIMIT;
		char *rest = is_plain ? file_text(line->file) : NULL;

		map_put(&files, line->file, lines = allocate(sizeof(*lines)));
		for (char *text; rest && (text = next_line(&rest));)
			list_add(lines, replaced(text + strspn(text, BLANKS), "\t", " "));
	}
	return line->number > 0 && (size_t)line->number <= lines->count
	               ? lines->items[line->number - 1]
	               : "";
}

/* The project's own files go by their paths, and a toolkit's headers by their names. */
static void view_add_position(struct buffer *out, const struct listing_line *line)
{
	const char *below = path_below(line->file, working_folder()), *text = view_source(line);

	buffer_add(out, colour(STDOUT_FILENO, "36"));
	buffer_add_printable(out, below                ? below
	                          : *line->file == '/' ? path_base(line->file)
	                                               : line->file);
	buffer_printf(out, ":%ld%s", line->number, *text ? "  " : "");
	buffer_add_printable(out, text);
	buffer_printf(out, "%s\n", colour(STDOUT_FILENO, "0"));
}

/* `shown` is the last line whose place was printed, or NULL. */
static void view_add_row(struct buffer *out, const struct listing *listing, struct listing_row row,
                         const struct listing_line **shown)
{
	const struct listing_line *line = row.line;

	if (row.mark != '-' && line->file && line->number &&
	    (!*shown || (*shown)->file != line->file || (*shown)->number != line->number)) {
		view_add_position(out, line);
		*shown = line;
	}
	if (row.mark != ' ')
		buffer_add(out, colour(STDOUT_FILENO, row.mark == '-' ? "31" : "32"));
	buffer_printf(out, "%c ", row.mark);
	if (line->address != UNKNOWN)
		buffer_printf(out, "  %04lx", (unsigned long)line->address);
	buffer_add(out, listing_is_label(line) ? "" : "  ");
	/* A mangled name can be longer than the screen, and is in every use of a parameter. */
	char *text = starts_with(listing->symbol, "_Z")
	                     ? replaced(line->text, listing->symbol, "...")
	                     : copy_text(line->text);
	buffer_add_printable(out, text);
	buffer_printf(out, "%s\n", row.mark != ' ' ? colour(STDOUT_FILENO, "0") : "");
	free(text);
}

static void view_add_heading(struct buffer *out, const struct listing *listing)
{
	char *name = kernel_short_name(listing->symbol);

	buffer_add(out, colour(STDOUT_FILENO, "1"));
	buffer_add_printable(out, name);
	buffer_printf(out, "%s, %s, in ", colour(STDOUT_FILENO, "0"), listing->arch);
	buffer_add_printable(out, listing->path);
	buffer_add(out, "\n");
	free(name);
}

void listing_add_text(struct buffer *out, const struct listing *listing)
{
	struct view_opcodes opcodes = view_opcodes(listing, NULL);
	const struct listing_line *shown = NULL;

	view_add_heading(out, listing);
	for (size_t i = 0; i < listing->count; i++)
		view_add_row(out, listing, (struct listing_row){' ', &listing->lines[i]}, &shown);
	buffer_printf(out, "%ld instruction%s", opcodes.total, opcodes.total == 1 ? "" : "s");
	view_add_opcodes(out, &opcodes, false);
	view_free_opcodes(&opcodes);
}

static bool view_is_near_change(const struct listing_diff *diff, size_t index)
{
	for (size_t i = index < VIEW_CONTEXT ? 0 : index - VIEW_CONTEXT;
	     i < diff->count && i <= index + VIEW_CONTEXT; i++)
		if (diff->rows[i].mark != ' ')
			return true;
	return false;
}

void listing_add_diff_text(struct buffer *out, const struct listing *old, const struct listing *new,
                           const struct listing_diff *diff)
{
	struct view_opcodes now = view_opcodes(new, NULL), gained = view_opcodes(new, old);
	const struct listing_line *shown = NULL;
	bool skipping = false;

	view_add_heading(out, new);
	for (size_t i = 0; i < diff->count; i++) {
		bool is_near = view_is_near_change(diff, i);

		if (is_near)
			view_add_row(out, diff->rows[i].mark == '-' ? old : new, diff->rows[i],
			             &shown);
		else if (!skipping)
			buffer_add(out, "    ...\n");
		shown = is_near ? shown : NULL;
		skipping = !is_near;
	}
	buffer_printf(out, "%ld to %ld instructions, %zu removed and %zu added",
	              now.total - gained.total, now.total, diff->removed, diff->added);
	view_add_opcodes(out, &gained, true);
	if (diff->renamed)
		buffer_printf(out, "%zu more differ%s only in registers\n", diff->renamed,
		              diff->renamed == 1 ? "s" : "");
	view_free_opcodes(&now);
	view_free_opcodes(&gained);
}

static void view_add_json_row(struct json *json, struct listing_row row, bool with_change)
{
	const struct listing_line *line = row.line;

	json_object(json, NULL);
	json_text(json, "text", line->text);
	json_count(json, "address", line->address);
	json_text(json, "file", line->file);
	json_count(json, "line", line->file ? line->number : UNKNOWN);
	if (with_change)
		json_text(json, "change",
		          row.mark == '-'   ? "removed"
		          : row.mark == '+' ? "added"
		                            : NULL);
	json_end(json);
}

void listing_add_json(struct json *json, const struct listing *listing,
                      const struct listing_diff *diff)
{
	struct view_opcodes opcodes = view_opcodes(listing, NULL);

	json_object(json, NULL);
	json_text(json, "path", listing->path);
	json_text(json, "arch", listing->arch);
	json_text(json, "name", listing->symbol);
	json_text(json, "demangled", demangled(listing->symbol));
	json_integer(json, "instructions", opcodes.total);
	json_object(json, "opcodes");
	for (size_t i = 0; i < opcodes.count; i++)
		json_integer(json, opcodes.items[i]->name, opcodes.items[i]->count);
	json_end(json);
	if (diff) {
		json_integer(json, "removed", diff->removed);
		json_integer(json, "added", diff->added);
		json_integer(json, "renamed", diff->renamed);
	}
	json_rows(json, "lines");
	for (size_t i = 0; i < (diff ? diff->count : listing->count); i++)
		view_add_json_row(
			json, diff ? diff->rows[i] : (struct listing_row){' ', &listing->lines[i]},
			diff);
	json_end(json);
	json_end(json);
	view_free_opcodes(&opcodes);
}
