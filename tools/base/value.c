#include "base/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { VALUE_DEPTH_LIMIT = 64 };

struct value_reader {
	const char *at, *end;
};

static const char *value_read(struct value_reader *reader, struct value *value, int depth);

static bool value_take(struct value_reader *reader, const char *word)
{
	size_t size = strlen(word);

	if ((size_t)(reader->end - reader->at) < size || memcmp(reader->at, word, size) != 0)
		return false;
	reader->at += size;
	return true;
}

/* As value_take, after any blanks. */
static bool value_accept(struct value_reader *reader, const char *word)
{
	while (reader->at < reader->end && *reader->at && strchr(BLANKS, *reader->at))
		reader->at++;
	return value_take(reader, word);
}

/* The four digits after \u, or -1. */
static long value_read_unit(struct value_reader *reader)
{
	char digits[5] = "";

	for (size_t i = 0; i < 4; i++) {
		if (reader->at == reader->end || !isxdigit((unsigned char)*reader->at))
			return -1;
		digits[i] = *reader->at++;
	}
	return strtol(digits, NULL, 16);
}

static bool value_read_escape(struct value_reader *reader, struct buffer *text)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};

	for (size_t i = 0; letters[i]; i++) {
		if (value_take(reader, (char[]){letters[i], '\0'})) {
			buffer_add_bytes(text, &meanings[i], 1);
			return true;
		}
	}
	long code = value_take(reader, "u") ? value_read_unit(reader) : -1;
	if (code >= 0xd800 && code < 0xdc00) {
		long low = value_take(reader, "\\u") ? value_read_unit(reader) : -1;

		if (low < 0xdc00 || low > 0xdfff)
			return false;
		code = 0x10000 + (code - 0xd800) * 0x400 + (low - 0xdc00);
	}
	/* Strings end at a NUL here, so they cannot hold one. */
	if (code <= 0)
		return false;
	int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	buffer_printf(text, "%c", leads[more] | (int)(code >> 6 * more));
	while (more--)
		buffer_printf(text, "%c", 0x80 | (int)(code >> 6 * more & 0x3f));
	return true;
}

/* The opening quote has been taken. */
static const char *value_read_string(struct value_reader *reader, char **result)
{
	struct buffer text = {0};

	for (;;) {
		const char *run = reader->at;

		while (reader->at < reader->end && (unsigned char)*reader->at >= ' ' &&
		       *reader->at != '"' && *reader->at != '\\')
			reader->at++;
		buffer_add_bytes(&text, run, (size_t)(reader->at - run));
		if (value_take(reader, "\"")) {
			*result = reallocate(text.data, text.size + 1);
			return NULL;
		}
		bool escaped = value_take(reader, "\\");
		if (!escaped || !value_read_escape(reader, &text)) {
			buffer_free(&text);
			return escaped ? "a string has a bad escape" : "a string is not closed";
		}
	}
}

static const char *value_read_number(struct value_reader *reader, struct value *value)
{
	char digits[64] = "", *end;

	for (size_t size = 0; size + 1 < sizeof(digits) && reader->at < reader->end &&
	                      *reader->at && strchr("0123456789+-.eE", *reader->at);)
		digits[size++] = *reader->at++;
	value->type = VALUE_NUMBER;
	value->number = strtod(digits, &end);
	return end > digits && !*end ? NULL : "a value is expected";
}

static const char *value_read_items(struct value_reader *reader, struct value *value, int depth)
{
	bool is_object = value->type == VALUE_OBJECT;
	const char *closer = is_object ? "}" : "]", *problem;

	if (depth > VALUE_DEPTH_LIMIT)
		return "it is nested too deeply";
	if (value_accept(reader, closer))
		return NULL;
	do {
		value->items = grow(value->items, value->count, sizeof(*value));
		struct value *item = &value->items[value->count++];

		*item = (struct value){0};
		if (is_object && !value_accept(reader, "\""))
			return "a quoted name is expected";
		if (is_object && (problem = value_read_string(reader, &item->key)))
			return problem;
		if (is_object && !value_accept(reader, ":"))
			return "a colon is expected";
		if ((problem = value_read(reader, item, depth + 1)))
			return problem;
	} while (value_accept(reader, ","));
	return value_accept(reader, closer) ? NULL : "a comma or a closing bracket is expected";
}

static const char *value_read(struct value_reader *reader, struct value *value, int depth)
{
	if (value_accept(reader, "\"")) {
		value->type = VALUE_STRING;
		return value_read_string(reader, &value->text);
	}
	if (value_take(reader, "{") || value_take(reader, "[")) {
		value->type = reader->at[-1] == '{' ? VALUE_OBJECT : VALUE_ARRAY;
		return value_read_items(reader, value, depth);
	}
	value->number = value_take(reader, "true");
	if (value->number > 0 || value_take(reader, "false")) {
		value->type = VALUE_BOOL;
		return NULL;
	}
	return value_take(reader, "null") ? NULL : value_read_number(reader, value);
}

static struct value_reader value_start(const char *text, size_t size)
{
	struct value_reader reader = {text, text + size};

	value_take(&reader, "\xef\xbb\xbf");
	return reader;
}

bool value_is_likely(const void *text, size_t size)
{
	struct value_reader reader = value_start(size ? text : "", size);

	return value_accept(&reader, "{");
}

char *value_parse(const void *text, size_t size, struct value *value)
{
	struct value_reader reader = value_start(text, size);
	size_t line = 1;

	*value = (struct value){0};
	const char *problem = value_read(&reader, value, 0);
	value_accept(&reader, "");
	if (!problem && reader.at == reader.end)
		return NULL;
	value_free(value);
	for (const char *at = text; at < reader.at; at++)
		line += *at == '\n';
	if (reader.at == reader.end)
		problem = "it is cut short";
	return format("bad JSON on line %zu: %s", line, problem ? problem : "text follows its end");
}

const struct value *value_get(const struct value *object, const char *key)
{
	static const struct value absent;

	for (size_t i = 0; object->type == VALUE_OBJECT && i < object->count; i++)
		if (equal(object->items[i].key, key))
			return &object->items[i];
	return &absent;
}

void value_free(struct value *value)
{
	for (size_t i = 0; i < value->count; i++)
		value_free(&value->items[i]);
	free(value->items);
	free(value->key);
	free(value->text);
	*value = (struct value){0};
}
