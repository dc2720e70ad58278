/*
 * Compiling some kernels only. Each of the others gets a first statement that prints its name,
 * traps and returns, so cicc drops its body early. It still exists, and the host code is unchanged.
 */
#ifndef KMK_STEPS_PARTIAL_H
#define KMK_STEPS_PARTIAL_H

#include "base/text.h"
#include "config/only.h"

/*
 * The preprocessed device text with those statements, or an empty buffer if it needs none. The text
 * shows only a kernel's bare name; `matched` gains each word without template arguments that fits
 * one.
 */
struct buffer partial_text(const struct buffer *text, const struct only *only,
                           const struct list *also_keep, struct list *matched);
/*
 * Holds the words against the symbols in the PTX of such a text, as kmk's --kernel does, and adds
 * to `matched`. True if a kernel that is wanted was left out: `also_keep` has its id, for another
 * try.
 */
bool partial_review(const struct buffer *ptx, const struct only *only, struct list *also_keep,
                    struct list *matched);

#endif
