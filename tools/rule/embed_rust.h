/* The text of kernels.rs. */
#ifndef KMK_RULE_EMBED_RUST_H
#define KMK_RULE_EMBED_RUST_H

#include "rule/embed.h"

void embed_rust(const struct embedding *embedding, struct buffer *text);

#endif
