/* What the last build that had work to do did to each kernel. */
#ifndef KMK_REPORT_CHANGES_H
#define KMK_REPORT_CHANGES_H

#include "analysis/compare.h"
#include "base/text.h"
#include "report/inventory.h"

struct kernel_change {
	const struct inventory_output *output;
	const struct input *previous;
	const struct job *compile; /* or NULL */
	const char *symbol;
	struct kernel_pair pair;
};

struct build_changes {
	struct kernel_change *items; /* the greatest change in instructions first */
	size_t count;
	size_t unchanged; /* kernels in the outputs that changed */
	size_t firsts;    /* outputs that had no earlier version */
};

/* The figures that are shown of a change, with headings as in base/table.h. */
#define CHANGE_HEADINGS ">INSTRUCTIONS >REGS >STACK >SPILLS >SHARED >OCCUPANCY"
enum { CHANGE_FIGURES = 6 };

struct change_figure {
	const char *text; /* "64", or "64 -> 72" */
	int trend;        /* above 0 for worse, below 0 for better */
};

struct build_changes changes_gather(const struct inventory *inventory);
void change_figures(const struct kernel_change *change,
                    struct change_figure figures[CHANGE_FIGURES]);
/* "changed", "new" or "gone". */
const char *change_word(const struct kernel_change *change);
/* The short name of its kernel. */
char *change_name(const struct kernel_change *change);
/* A table of the first `most`, and a line that counts the rest. */
void changes_add_table(struct buffer *out, const struct build_changes *changes, size_t most);

/* kernels-changes. Returns the exit status. */
int changes_goal(struct plan *plan);

#endif
