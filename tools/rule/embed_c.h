/* The text of kernels_embed.h and kernels_embed.c. */
#ifndef KMK_RULE_EMBED_C_H
#define KMK_RULE_EMBED_C_H

#include "rule/embed.h"

void embed_c_header(const struct embedding *embedding, struct buffer *text);
void embed_c_source(const struct embedding *embedding, struct buffer *text);

#endif
