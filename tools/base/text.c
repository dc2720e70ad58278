#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->data && buffer->size + more < buffer->capacity)
		return;
	buffer->capacity = 2 * buffer->size + more + 64;
	buffer->data = reallocate(buffer->data, buffer->capacity);
}

void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	buffer_reserve(buffer, size);
	if (size)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const char *text)
{
	buffer_add_bytes(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *pattern, va_list args)
{
	va_list again;

	buffer_reserve(buffer, 0);
	va_copy(again, args);
	size_t room = buffer->capacity - buffer->size;
	int size = vsnprintf(buffer->data + buffer->size, room, pattern, args);
	if (size > 0 && (size_t)size >= room) {
		buffer_reserve(buffer, (size_t)size);
		vsnprintf(buffer->data + buffer->size, (size_t)size + 1, pattern, again);
	}
	va_end(again);
	if (size > 0)
		buffer->size += (size_t)size;
}

void buffer_printf(struct buffer *buffer, const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	buffer_vprintf(buffer, pattern, args);
	va_end(args);
}

size_t utf8_length(const char *text)
{
	const unsigned char *byte = (const unsigned char *)text;
	size_t size = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;

	if (byte[0] < 0x80)
		return 1;
	if (byte[0] < 0xc2 || byte[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < size; i++)
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
	/* Overlong forms, surrogates, and what lies past U+10FFFF. */
	if ((byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xed && byte[1] > 0x9f) ||
	    (byte[0] == 0xf0 && byte[1] < 0x90) || (byte[0] == 0xf4 && byte[1] > 0x8f))
		return 0;
	return size;
}

/* The length of the printable ASCII that the text starts with, in whole steps of eight bytes. */
static size_t plain_words_length(const char *text)
{
	const uint64_t ones = UINT64_MAX / 255;
	size_t at = 0;

	for (size_t size = strlen(text); at + 8 <= size; at += 8) {
		uint64_t word;

		memcpy(&word, text + at, 8);
		if ((word | (word + ones) | (word - ones * ' ')) & ones * 0x80)
			break;
	}
	return at;
}

void buffer_add_printable(struct buffer *buffer, const char *text)
{
	const char *run = text;

	for (text += plain_words_length(text); *text;) {
		const unsigned char *byte = (const unsigned char *)text;
		size_t size = byte[0] < 0x80 ? 1 : utf8_length(text);
		bool c1_control = size == 2 && byte[0] == 0xc2 && byte[1] < 0xa0;

		if (size && byte[0] >= ' ' && byte[0] != 0x7f && !c1_control) {
			text += size;
			continue;
		}
		buffer_add_bytes(buffer, run, (size_t)(text - run));
		buffer_printf(buffer, "\\x%02x", byte[0]);
		run = ++text;
	}
	buffer_add_bytes(buffer, run, (size_t)(text - run));
}

char *buffer_text(struct buffer *buffer)
{
	buffer_add_bytes(buffer, "", 0);
	return buffer->data;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}

char *format(const char *pattern, ...)
{
	struct buffer text = {0};
	va_list args;

	va_start(args, pattern);
	buffer_vprintf(&text, pattern, args);
	va_end(args);
	return text.data;
}

char *concat(const char *first, ...)
{
	va_list args;
	size_t size = 1;

	va_start(args, first);
	for (const char *part = first; part; part = va_arg(args, const char *))
		size += strlen(part);
	va_end(args);

	char *text = allocate(size), *end = text;
	va_start(args, first);
	for (const char *part = first; part; part = va_arg(args, const char *))
		end = stpcpy(end, part);
	va_end(args);
	return text;
}

char *copy_span(const char *text, size_t size)
{
	char *copy = reallocate(NULL, size + 1);

	memcpy(copy, text, size);
	copy[size] = '\0';
	return copy;
}

char *copy_text(const char *text)
{
	return copy_span(text, strlen(text));
}

char *trimmed(const char *text)
{
	text += strspn(text, BLANKS);
	size_t size = strlen(text);
	while (size && strchr(BLANKS, text[size - 1]))
		size--;
	return copy_span(text, size);
}

char *lowered(const char *text)
{
	char *copy = copy_text(text);

	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

char *replaced(const char *text, const char *from, const char *to)
{
	struct buffer result = {0};

	for (const char *hit; *from && (hit = strstr(text, from)); text = hit + strlen(from)) {
		buffer_add_bytes(&result, text, (size_t)(hit - text));
		buffer_add(&result, to);
	}
	buffer_add(&result, text);
	return result.data;
}

char *text_filled(const char *text, ...)
{
	struct buffer filled = {0};

	for (;;) {
		const char *first = NULL, *value = NULL;
		size_t length = 0;
		va_list pairs;

		va_start(pairs, text);
		for (const char *mark; (mark = va_arg(pairs, const char *));) {
			const char *found = strstr(text, mark),
				   *its_value = va_arg(pairs, const char *);

			if (found && (!first || found < first)) {
				first = found;
				value = its_value;
				length = strlen(mark);
			}
		}
		va_end(pairs);
		if (!first)
			break;
		buffer_add_bytes(&filled, text, (size_t)(first - text));
		buffer_add(&filled, value);
		text = first + length;
	}
	buffer_add(&filled, text);
	return buffer_text(&filled);
}

bool equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool starts_with_any(const char *text, const char *prefixes)
{
	for (const char *at = prefixes; *at;) {
		size_t size = strcspn(at, " ");

		if (strncmp(text, at, size) == 0)
			return true;
		at += size + (at[size] == ' ');
	}
	return false;
}

bool ends_with(const char *text, const char *suffix)
{
	size_t size = strlen(text), suffix_size = strlen(suffix);

	return size >= suffix_size && equal(text + size - suffix_size, suffix);
}

const char *after_prefix(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

bool one_of(const char *word, const char *words)
{
	size_t size = strlen(word);

	while (*words) {
		size_t span = strcspn(words, " ");

		if (span == size && strncmp(word, words, size) == 0)
			return true;
		words += span + (words[span] == ' ');
	}
	return false;
}

char *next_line(char **rest)
{
	char *line = *rest;

	if (!*line)
		return NULL;
	char *end = line + strcspn(line, "\n");
	*rest = *end ? end + 1 : end;
	if (end > line && end[-1] == '\r')
		end--;
	*end = '\0';
	return line;
}

bool parse_switch(const char *text, bool *value)
{
	char *word = lowered(text);

	*value = one_of(word, "1 y yes true on");
	bool known = *value || !*word || one_of(word, "0 n no false off");
	free(word);
	return known;
}

bool parse_size(const char *text, uint64_t *value)
{
	static const char units[] = "kmgt";
	char *word = lowered(text), *end = word + strspn(word, "0123456789.");
	char *unit = end + strspn(end, " "), *parsed;
	const char *power = *unit ? strchr(units, *unit) : NULL;
	double number = strtod(word, &parsed);
	bool valid = parsed == end && end > word;

	if (power) {
		number *= (double)(1ULL << (10 * (power - units + 1)));
		unit += unit[1] == 'i' ? 2 : 1;
	} else if (strchr(word, '.')) {
		valid = false;
	}
	valid = valid && (!*unit || equal(unit, "b")) && number < 9e18;
	if (valid)
		*value = (uint64_t)number;
	free(word);
	return valid;
}

char *format_size(uint64_t bytes)
{
	static const char *const units[] = {"KB", "MB", "GB", "TB"};
	double size = (double)bytes / 1024;
	size_t unit = 0;

	if (bytes < 1024)
		return format("%u B", (unsigned)bytes);
	for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		size /= 1024;
	return format("%.1f %s", size, units[unit]);
}
