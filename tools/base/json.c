#include "base/json.h"

void json_add_string(struct buffer *json, const char *text)
{
	if (!text) {
		buffer_add(json, "null");
		return;
	}
	const char *run = text;
	buffer_add(json, "\"");
	while (*text) {
		const unsigned char *byte = (const unsigned char *)text;
		size_t size = byte[0] < 0x80 ? 1 : utf8_length(text);
		bool c1_control = size == 2 && byte[0] == 0xc2 && byte[1] < 0xa0;
		bool quoted = *text == '"' || *text == '\\';

		if (size && byte[0] >= ' ' && byte[0] != 0x7f && !c1_control && !quoted) {
			text += size;
			continue;
		}
		buffer_add_bytes(json, run, (size_t)(text - run));
		if (quoted)
			buffer_printf(json, "\\%c", *text);
		else
			buffer_printf(json, "\\u%04x", size ? byte[size - 1] : 0xfffdU);
		run = text += size ? size : 1;
	}
	buffer_add_bytes(json, run, (size_t)(text - run));
	buffer_add(json, "\"");
}

void json_add_list(struct buffer *json, const struct list *list)
{
	buffer_add(json, "[");
	for (size_t i = 0; i < list->count; i++) {
		buffer_add(json, i ? ", " : "");
		json_add_string(json, list->items[i]);
	}
	buffer_add(json, "]");
}
