/* Writing JSON. */
#ifndef KMK_BASE_JSON_H
#define KMK_BASE_JSON_H

#include "base/list.h"
#include "base/text.h"

/* A quoted string, or null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void json_add_string(struct buffer *json, const char *text);
void json_add_list(struct buffer *json, const struct list *list);

#endif
