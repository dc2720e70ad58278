/*
 * Asking the compiler for the types of kernels. cicc compiles a copy of the preprocessed text with
 * debug information, and what that says is checked against the real images. Three copies are tried,
 * each dearer than the last:
 *
 *   slice   the kernels without their bodies, and only the declarations that they lead to
 *   hollow  all the text, without the kernels' bodies: for templates that host code instantiates
 *   whole   all the text: for templates that only a kernel instantiates
 *
 * No type is read from the text. A copy that was cut wrongly does not compile, or lacks a kernel.
 */
#ifndef KMK_BINDINGS_PROBE_H
#define KMK_BINDINGS_PROBE_H

#include "bindings/signature.h"
#include "run/work.h"

/* The start of the name that an unnamed parameter gets in a copy. */
#define UNNAMED_PARAMETER "kmk_unnamed_"

/* A hash of all that an image's compile read and ran, from its record. */
uint64_t probe_source_key(const struct record *record);
/* After an image's compile, keeps slices of its texts in the store, to spare preprocessing. */
void probe_keep_slices(const struct work *work, const char *dry_run);
/* Adds the kernels of the job's parts, which are the images of one source, to the set. */
enum result probe_images(struct work *work, struct kernel_set *set);

/* The copies. The caller frees each. */

/* Its kernels have empty bodies, and it has no line numbers. It has yet to pass text_for_probe. */
struct buffer text_slice(const struct buffer *text);
/* Makes each kernel use its parameters, since cicc leaves large unused ones out of its account. */
struct buffer text_for_probe(const struct buffer *text, bool keep_bodies);

/*
 * Gives the kernels of the set the parameters that the debug information in PTX has for their
 * symbols. Returns NULL, or what it could not read.
 */
const char *dwarf_kernels(const char *ptx, struct kernel_set *set);

#endif
