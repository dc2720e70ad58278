#include "base/table.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"

struct table_layout {
	size_t count;
	size_t widths[TABLE_COLUMNS];
	bool right[TABLE_COLUMNS];
};

void table_add(struct table *table, const char *text)
{
	buffer_add_printable(&table->cells, text);
	buffer_add_bytes(&table->cells, "", 1);
}

void table_printf(struct table *table, const char *pattern, ...)
{
	static struct buffer text;
	va_list args;

	text.size = 0;
	va_start(args, pattern);
	buffer_vprintf(&text, pattern, args);
	va_end(args);
	table_add(table, text.data);
}

/* In characters. No cell is padded to more than this, so long names cost nothing to measure. */
static size_t table_width(const char *cell)
{
	size_t width = 0;

	for (; *cell && width < 120; cell++)
		width += (*cell & 0xc0) != 0x80;
	return width;
}

static void table_pad(struct buffer *out, size_t count)
{
	static const char spaces[] = "                ";

	for (size_t step; count; count -= step) {
		step = count < strlen(spaces) ? count : strlen(spaces);
		buffer_add_bytes(out, spaces, step);
	}
}

/* Gives the cell after the row. */
static const char *table_add_row(const struct table_layout *layout, const char *cell,
                                 struct buffer *out)
{
	size_t owed = 0; /* spaces, held back so that no line ends in them */

	for (size_t column = 0; column < layout->count; column++, cell += strlen(cell) + 1) {
		if (!layout->widths[column])
			continue;
		size_t gap = layout->widths[column] - table_width(cell);
		owed += layout->right[column] ? gap : 0;
		if (*cell) {
			table_pad(out, owed);
			buffer_add(out, cell);
			owed = 0;
		}
		owed += 2 + (layout->right[column] ? 0 : gap);
	}
	return cell;
}

static void table_measure(const struct table *table, struct table_layout *layout,
                          struct buffer *headings)
{
	const char *end = table->cells.data + table->cells.size;
	size_t column = 0;

	for (const char *at = table->headings; *at; at++) {
		if (*at == '>')
			layout->right[layout->count] = true;
		else
			buffer_add_bytes(headings, *at == ' ' ? "" : *at == '_' ? " " : at, 1);
		layout->count += *at == ' ';
	}
	layout->count++;
	for (const char *cell = table->cells.data; cell < end; cell += strlen(cell) + 1) {
		size_t width = table_width(cell),
		       *widest = &layout->widths[column++ % layout->count];

		*widest = width > *widest ? width : *widest;
	}
	const char *heading = buffer_text(headings);
	for (column = 0; column < layout->count; column++, heading += strlen(heading) + 1)
		if (layout->widths[column] && layout->widths[column] < strlen(heading))
			layout->widths[column] = strlen(heading);
}

void table_finish(struct table *table, const char *indent, struct buffer *out)
{
	static const char *bold, *plain;
	struct table_layout layout = {0};
	struct buffer headings = {0};

	if (!table->cells.size)
		return;
	if (!bold) {
		bold = colour(STDOUT_FILENO, "1");
		plain = colour(STDOUT_FILENO, "0");
	}
	table_measure(table, &layout, &headings);
	buffer_printf(out, "%s%s", indent, bold);
	table_add_row(&layout, headings.data, out);
	buffer_printf(out, "%s\n", plain);
	for (const char *cell = table->cells.data; cell < table->cells.data + table->cells.size;) {
		buffer_add(out, indent);
		cell = table_add_row(&layout, cell, out);
		buffer_add(out, "\n");
	}
	buffer_free(&headings);
	buffer_free(&table->cells);
}

void print_buffer(struct buffer *out)
{
	if (!write_all(STDOUT_FILENO, out->data, out->size))
		die("cannot write the result: %s", strerror(errno));
	out->size = 0;
	buffer_text(out);
}
