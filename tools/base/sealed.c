#include "base/sealed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum { SEAL_SIZE = sizeof("end 0123456789abcdef\n") - 1 };

void sealed_add(struct buffer *lines, const char *key, const char *value)
{
	if (value)
		buffer_printf(lines, "%s %s\n", key, replaced(value, "\n", " "));
}

void sealed_add_each(struct buffer *lines, const char *key, const struct list *values)
{
	for (size_t i = 0; i < values->count; i++)
		sealed_add(lines, key, values->items[i]);
}

bool sealed_write(const char *path, const char *heading, struct buffer *lines)
{
	struct buffer text = {0};

	buffer_printf(&text, "%s\n%s", heading, buffer_text(lines));
	buffer_printf(&text, "end %s\n", hash_name(hash_bytes(0, text.data, text.size)));
	bool written = file_replace(path, text.data, text.size);
	buffer_free(&text);
	return written;
}

char *sealed_open(char *text, size_t size, const char *heading)
{
	size_t start = strlen(heading) + 1;

	if (size < start + SEAL_SIZE || !starts_with(text, heading) || text[start - 1] != '\n')
		return NULL;
	size -= SEAL_SIZE;
	const char *seal = after_prefix(text + size, "end ");
	if (!seal || next_hex(&seal) != hash_bytes(0, text, size))
		return NULL;
	text[size] = '\0';
	return text + start;
}

char *sealed_read(const char *path, const char *heading)
{
	char block[8192];
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	/* A no-op opens a record for each output. One read will do: the seal shows a short one. */
	ssize_t size = read(fd, block, sizeof(block));
	struct buffer text = {0};
	if (size > 0)
		buffer_add_bytes(&text, block, (size_t)size);
	if (size == sizeof(block))
		read_all(fd, &text);
	close(fd);
	return sealed_open(buffer_text(&text), text.size, heading);
}

const char *sealed_next(char **rest, const char **value)
{
	char *key = *rest, *end = strchr(key, '\n');

	if (!end)
		return NULL;
	*end = '\0';
	*rest = end + 1;

	char *space = strchr(key, ' ');
	*value = space ? space + 1 : end;
	if (space)
		*space = '\0';
	return key;
}

uint64_t next_hex(const char **text)
{
	uint64_t number = 0;
	const char *at = *text;

	for (; (*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'); at++)
		number = number << 4 | (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
	*text = at + (*at == ' ');
	return number;
}
