/* Listings and their differences, as text beside the source or as JSON. */
#ifndef KMK_ANALYSIS_LISTING_VIEW_H
#define KMK_ANALYSIS_LISTING_VIEW_H

#include "analysis/listing_diff.h"
#include "base/json.h"
#include "base/text.h"

/* A heading, each line under the source line that it came from, and a count of opcodes. */
void listing_add_text(struct buffer *out, const struct listing *listing);
/* The same for the rows that differ and their neighbours. The sources shown are the new side's. */
void listing_add_diff_text(struct buffer *out, const struct listing *old, const struct listing *new,
                           const struct listing_diff *diff);
/* One JSON object. With a `diff`, its lines are the rows of that. */
void listing_add_json(struct json *json, const struct listing *listing,
                      const struct listing_diff *diff);

#endif
