/* The tasks that stand for each of nvcc's steps after the preprocessor, in the order to add them.
 */
#ifndef KMK_STEPS_STAGES_H
#define KMK_STEPS_STAGES_H

#include "base/text.h"
#include "config/only.h"
#include "steps/pipeline.h"

/* cudafe++. Nothing for an output without host code. */
void host_side_add_split(struct pipeline *pipeline);
/* cicc for every arch, lowest first. */
void device_side_add(struct pipeline *pipeline);
/* ptxas for every arch. */
void ptxas_add(struct pipeline *pipeline);
/* The host compiler. Nothing for an output without host code. */
void host_side_add_compile(struct pipeline *pipeline);

/* After they have run: false if the archs made different module ids, where nvcc would use one. */
bool device_side_agrees(const struct pipeline *pipeline);

/*
 * Compiling some kernels only. Each of the others gets a first statement that prints its name,
 * traps and returns, so cicc drops its body early. It still exists, and the host code is unchanged.
 */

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
