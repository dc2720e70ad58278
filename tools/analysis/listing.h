/* A function's machine code or PTX as lines, each with its place in the source. */
#ifndef KMK_ANALYSIS_LISTING_H
#define KMK_ANALYSIS_LISTING_H

#include "analysis/input.h"
#include "base/list.h"
#include "cuda/toolkit.h"
#include "image/image.h"

struct listing_line {
	char *text;       /* an instruction without its semicolon, or a label with its colon */
	long address;     /* of machine code; else UNKNOWN */
	const char *file; /* NULL if the binary has no line information */
	long number;
};

struct listing {
	const char *path, *arch, *symbol; /* borrowed */
	struct listing_line *lines;
	size_t count;
};

struct listings {
	struct listing *items;
	size_t count;
};

/*
 * Fills each listing from the section of its symbol in the output of `nvdisasm -c -g`, which is cut
 * up in place. Padding, and labels that no instruction names, are left out.
 */
void listings_read_sass(char *output, struct listing *listings, size_t count);
/* Fills a listing for each kernel of a PTX image that has been read, from its unpacked text. */
void listings_read_ptx(struct span text, const struct image *image, struct listing *listings);
/* A listing_visitor that appends to the `struct listings` in its context. */
void listings_keep(struct listing *listing, void *listings);
/* Frees the lines. */
void listing_free(struct listing *listing);

bool listing_is_label(const struct listing_line *line);
/* "FFMA" or "ld": the operation without its predicate and modifiers. Allocated. */
char *listing_opcode(const struct listing_line *line);

/* Listings of an image's functions: machine code through nvdisasm, and PTX as it stands. */

/*
 * The path of nvdisasm: $NVDISASM, else the one beside `nvcc` (which may be NULL), on PATH, or in
 * a Python environment. If there is none, exits with the commands that install it.
 */
const char *disassembler_find(const struct variables *variables, const char *nvcc);
/* Gets each listing, and must free it or keep it. */
typedef void listing_visitor(struct listing *listing, void *context);

/*
 * Lists, in order, each kernel and device function of a file that has been read. PTX needs no
 * `nvdisasm`. An image that cannot be listed is complained about, and makes the result false.
 */
bool disassemble(const char *nvdisasm, const struct input *input, listing_visitor *visit,
                 void *context);

#endif
