/* Results on standard output: aligned tables, and text that cannot steer a terminal. */
#ifndef KMK_BASE_TABLE_H
#define KMK_BASE_TABLE_H

#include "base/text.h"

enum { TABLE_COLUMNS = 16 };

struct table {
	/* Spaces part the headings. "_" in one is a space, and ">" before one aligns it right. */
	const char *headings;
	struct buffer cells; /* row by row, each ending in a NUL */
};

/* Both add the next cell, with control characters spelled out. */
void table_add(struct table *table, const char *text);
void table_printf(struct table *table, const char *pattern, ...) PRINTF_LIKE(2);
/* Empties the table into `out`. Leaves out columns with only "" cells, and a table with none. */
void table_finish(struct table *table, const char *indent, struct buffer *out);

/* Empties the buffer onto standard output. Exits if that fails. */
void print_buffer(struct buffer *out);

#endif
