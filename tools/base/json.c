#include "base/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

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

static void json_break_line(struct json *json)
{
	buffer_add(json->out, "\n");
	for (int i = 0; i < json->indent; i++)
		buffer_add(json->out, "  ");
}

/* Writes what comes before a value, and returns where the value goes. */
static struct buffer *json_lead(struct json *json, const char *key)
{
	struct json_level *level = &json->levels[json->depth];

	if (json->depth && level->filled)
		buffer_add(json->out, level->rows ? "," : ", ");
	if (level->rows)
		json_break_line(json);
	level->filled = true;
	if (key) {
		json_add_string(json->out, key);
		buffer_add(json->out, ": ");
	}
	return json->out;
}

static void json_open(struct json *json, const char *key, const char *brackets, bool rows)
{
	buffer_add_bytes(json_lead(json, key), brackets, 1);
	if (++json->depth == JSON_MOST_LEVELS)
		abort();
	json->levels[json->depth] = (struct json_level){brackets[1], rows, false};
	json->indent += rows;
}

void json_object(struct json *json, const char *key)
{
	json_open(json, key, "{}", false);
}

void json_document(struct json *json, int schema)
{
	json_object(json, NULL);
	json_integer(json, "schema", schema);
}

void json_array(struct json *json, const char *key)
{
	json_open(json, key, "[]", false);
}

void json_rows(struct json *json, const char *key)
{
	json_open(json, key, "[]", true);
}

void json_end(struct json *json)
{
	const struct json_level *level = &json->levels[json->depth--];

	json->indent -= level->rows;
	if (level->rows && level->filled)
		json_break_line(json);
	buffer_add_bytes(json->out, &level->closer, 1);
	if (!json->depth)
		buffer_add(json->out, "\n");
}

void json_finish(struct json *json)
{
	while (json->depth)
		json_end(json);
}

void json_text(struct json *json, const char *key, const char *text)
{
	json_add_string(json_lead(json, key), text);
}

void json_texts(struct json *json, const char *key, const struct list *texts)
{
	json_array(json, key);
	for (size_t i = 0; i < texts->count; i++)
		json_text(json, NULL, texts->items[i]);
	json_end(json);
}

/* A large library has millions of fields, and printf would take most of the time. */
void json_integer(struct json *json, const char *key, long long number)
{
	char digits[24], *first = digits + sizeof(digits);
	unsigned long long rest = (unsigned long long)number;

	rest = number < 0 ? -rest : rest;
	do
		*--first = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--first = '-';
	buffer_add_bytes(json_lead(json, key), first, (size_t)(digits + sizeof(digits) - first));
}

void json_count(struct json *json, const char *key, long long count)
{
	if (count < 0)
		json_text(json, key, NULL);
	else
		json_integer(json, key, count);
}

void json_decimal(struct json *json, const char *key, double number, int digits)
{
	if (isfinite(number))
		buffer_printf(json_lead(json, key), "%.*f", digits, number);
	else
		json_text(json, key, NULL);
}

void json_bool(struct json *json, const char *key, bool value)
{
	buffer_add(json_lead(json, key), value ? "true" : "false");
}

enum { JSON_DEPTH_LIMIT = 64 };

struct json_reader {
	const char *at, *end;
};

static const char *json_read(struct json_reader *reader, struct json_value *value, int depth);

static bool json_take(struct json_reader *reader, const char *word)
{
	size_t size = strlen(word);

	if ((size_t)(reader->end - reader->at) < size || memcmp(reader->at, word, size) != 0)
		return false;
	reader->at += size;
	return true;
}

/* As json_take, after any blanks. */
static bool json_accept(struct json_reader *reader, const char *word)
{
	while (reader->at < reader->end && *reader->at && strchr(BLANKS, *reader->at))
		reader->at++;
	return json_take(reader, word);
}

/* The four digits after \u, or -1. */
static long json_read_unit(struct json_reader *reader)
{
	char digits[5] = "";

	for (size_t i = 0; i < 4; i++) {
		if (reader->at == reader->end || !isxdigit((unsigned char)*reader->at))
			return -1;
		digits[i] = *reader->at++;
	}
	return strtol(digits, NULL, 16);
}

static bool json_read_escape(struct json_reader *reader, struct buffer *text)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};

	for (size_t i = 0; letters[i]; i++) {
		if (json_take(reader, (char[]){letters[i], '\0'})) {
			buffer_add_bytes(text, &meanings[i], 1);
			return true;
		}
	}
	long code = json_take(reader, "u") ? json_read_unit(reader) : -1;
	if (code >= 0xd800 && code < 0xdc00) {
		long low = json_take(reader, "\\u") ? json_read_unit(reader) : -1;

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
static const char *json_read_string(struct json_reader *reader, char **result)
{
	struct buffer text = {0};

	for (;;) {
		const char *run = reader->at;

		while (reader->at < reader->end && (unsigned char)*reader->at >= ' ' &&
		       *reader->at != '"' && *reader->at != '\\')
			reader->at++;
		buffer_add_bytes(&text, run, (size_t)(reader->at - run));
		if (json_take(reader, "\"")) {
			*result = reallocate(text.data, text.size + 1);
			return NULL;
		}
		bool escaped = json_take(reader, "\\");
		if (!escaped || !json_read_escape(reader, &text)) {
			buffer_free(&text);
			return escaped ? "a string has a bad escape" : "a string is not closed";
		}
	}
}

static const char *json_read_number(struct json_reader *reader, struct json_value *value)
{
	char digits[64] = "", *end;

	for (size_t size = 0; size + 1 < sizeof(digits) && reader->at < reader->end &&
	                      *reader->at && strchr("0123456789+-.eE", *reader->at);)
		digits[size++] = *reader->at++;
	value->type = JSON_NUMBER;
	value->number = strtod(digits, &end);
	return end > digits && !*end ? NULL : "a value is expected";
}

static const char *json_read_items(struct json_reader *reader, struct json_value *value, int depth)
{
	bool is_object = value->type == JSON_OBJECT;
	const char *closer = is_object ? "}" : "]", *problem;

	if (depth > JSON_DEPTH_LIMIT)
		return "it is nested too deeply";
	if (json_accept(reader, closer))
		return NULL;
	do {
		value->items = grow(value->items, value->count, sizeof(*value));
		struct json_value *item = &value->items[value->count++];

		*item = (struct json_value){0};
		if (is_object && !json_accept(reader, "\""))
			return "a quoted name is expected";
		if (is_object && (problem = json_read_string(reader, &item->key)))
			return problem;
		if (is_object && !json_accept(reader, ":"))
			return "a colon is expected";
		if ((problem = json_read(reader, item, depth + 1)))
			return problem;
	} while (json_accept(reader, ","));
	return json_accept(reader, closer) ? NULL : "a comma or a closing bracket is expected";
}

static const char *json_read(struct json_reader *reader, struct json_value *value, int depth)
{
	if (json_accept(reader, "\"")) {
		value->type = JSON_STRING;
		return json_read_string(reader, &value->text);
	}
	if (json_take(reader, "{") || json_take(reader, "[")) {
		value->type = reader->at[-1] == '{' ? JSON_OBJECT : JSON_ARRAY;
		return json_read_items(reader, value, depth);
	}
	value->number = json_take(reader, "true");
	if (value->number > 0 || json_take(reader, "false")) {
		value->type = JSON_BOOL;
		return NULL;
	}
	return json_take(reader, "null") ? NULL : json_read_number(reader, value);
}

static struct json_reader json_start(const char *text, size_t size)
{
	struct json_reader reader = {text, text + size};

	json_take(&reader, "\xef\xbb\xbf");
	return reader;
}

bool json_is_likely(const void *text, size_t size)
{
	struct json_reader reader = json_start(size ? text : "", size);

	/* In UTF-16, a zero byte follows. */
	return json_accept(&reader, "{") && (reader.at == reader.end || *reader.at);
}

char *json_parse(const void *text, size_t size, struct json_value *value)
{
	struct json_reader reader = json_start(text, size);
	size_t line = 1;

	*value = (struct json_value){0};
	const char *problem = json_read(&reader, value, 0);
	json_accept(&reader, "");
	if (!problem && reader.at == reader.end)
		return NULL;
	json_free(value);
	for (const char *at = text; at < reader.at; at++)
		line += *at == '\n';
	if (reader.at == reader.end)
		problem = "it is cut short";
	return format("bad JSON on line %zu: %s", line, problem ? problem : "text follows its end");
}

const struct json_value *json_member(const struct json_value *object, const char *key)
{
	static const struct json_value absent;

	for (size_t i = 0; object->type == JSON_OBJECT && i < object->count; i++)
		if (equal(object->items[i].key, key))
			return &object->items[i];
	return &absent;
}

void json_free(struct json_value *value)
{
	for (size_t i = 0; i < value->count; i++)
		json_free(&value->items[i]);
	free(value->items);
	free(value->key);
	free(value->text);
	*value = (struct json_value){0};
}
