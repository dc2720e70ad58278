/*
 * Compiling some kernels only. Each of the others gets a first statement that prints its name,
 * traps and returns, so cicc drops its body early. It still exists, and the host code is unchanged.
 */
#ifndef KMK_STEPS_PARTIAL_H
#define KMK_STEPS_PARTIAL_H

#include "base/text.h"
#include "config/only.h"

/*
 * The preprocessed device text with those statements, or an empty buffer if it needs none. Adds
 * to `matched` each word without template arguments that names a kernel.
 */
struct buffer partial_text(const struct buffer *text, const struct only *only,
                           struct list *matched);
/* Adds the words with template arguments that the PTX of such a text shows to have matched. */
void partial_matches(const struct buffer *ptx, const struct only *only, struct list *matched);

#endif
