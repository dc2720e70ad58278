/* Listings of an image's functions: machine code through nvdisasm, and PTX as it stands. */
#ifndef KMK_ANALYSIS_DISASSEMBLY_H
#define KMK_ANALYSIS_DISASSEMBLY_H

#include "analysis/input.h"
#include "analysis/listing.h"
#include "cuda/toolkit.h"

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
