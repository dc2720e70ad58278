#include "build/request.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "cuda/archlist.h"

#define REQUEST_HEADING "kmk-request 1"
#define REQUEST_MARK "\n@kmk@ "

struct request request;
static struct map request_by_name;

static char *cut_field(char **rest)
{
	char *field = *rest, *end = field + strcspn(field, " ");

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return field;
}

static void request_take_entry(char *entry)
{
	struct variable *variable = allocate(sizeof(*variable));

	variable->name = cut_field(&entry);
	const char *origin = cut_field(&entry);
	variable->origin = equal(origin, "environment") ? FROM_ENVIRONMENT
	                   : equal(origin, "command")   ? FROM_COMMAND_LINE
	                   : equal(origin, "override")  ? FROM_OVERRIDE
	                                                : FROM_MAKEFILE;
	variable->value = trimmed(entry);
	request.variables = grow(request.variables, request.count, sizeof(variable));
	request.variables[request.count++] = variable;

	const struct variable *rival = request_variable(variable->name);
	if (!rival || rival->origin <= variable->origin)
		map_put(&request_by_name, variable->name, variable);
}

bool request_parse(char *text)
{
	char *mark = strstr(text, REQUEST_MARK);

	request.count = 0;
	map_free(&request_by_name);
	if (!starts_with(text, REQUEST_HEADING) || !strchr(BLANKS, text[strlen(REQUEST_HEADING)]))
		return false;
	while (mark) {
		char *entry = mark + strlen(REQUEST_MARK);

		mark = strstr(entry, REQUEST_MARK);
		if (mark)
			*mark = '\0';
		request_take_entry(entry);
	}
	return true;
}

void request_load(const char *path)
{
	char *text = file_text(path);

	if (!text)
		die("cannot read %s: %s; run make again", path, strerror(errno));
	if (!request_parse(text))
		die("kernels.mk and kmk are of different releases; install both from the same one");
	request.path = path;
}

void request_add(struct buffer *entries, const char *name, const char *value)
{
	buffer_printf(entries, REQUEST_MARK "%s kmk %s", name, replaced(value, "\n@", "\n @"));
}

void request_extend(const struct buffer *entries)
{
	int fd = open(request.path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0 || !write_all(fd, entries->data, entries->size) || close(fd) != 0)
		die("cannot write %s: %s; mend that, and run make again", request.path,
		    strerror(errno));
}

void request_complete(void)
{
	struct buffer entries = {0}, environment = {0};

	file_read(format("/proc/%ld/environ", (long)getppid()), &environment);
	for (size_t at = 0; at < environment.size; at += strlen(environment.data + at) + 1) {
		const char *pair = environment.data + at,
			   *name = copy_span(pair, strcspn(pair, "="));
		const struct variable *known = request_variable(name);

		if (known && known->origin == FROM_MAKEFILE &&
		    one_of(name, "ARCH KERNELS_ARCH KERNELS_VERBOSE") &&
		    strlen(pair) > strlen(name) + 1 && !is_cpu_name(pair + strlen(name) + 1))
			buffer_printf(&entries, REQUEST_MARK "%s environment %s", name,
			              replaced(pair + strlen(name) + 1, "\n", " "));
	}
	if (!entries.size)
		return;
	request_extend(&entries);
	request_load(request.path);
}

const struct variable *request_variable(const char *name)
{
	return map_get(&request_by_name, name);
}

const char *request_value(const char *name)
{
	const struct variable *variable = request_variable(name);

	return variable && *variable->value ? variable->value : NULL;
}

struct list request_words(const char *name)
{
	return list_split(request_value(name) ? request_value(name) : "", BLANKS);
}

unsigned long long request_number(const char *name)
{
	return request_value(name) ? strtoull(request_value(name), NULL, 10) : 0;
}

bool make_has_option(const char *letters)
{
	struct list words = request_words(".makeflags");

	/* Make puts its single letters in the first word; a makefile may append "-s". */
	for (size_t i = 0; i < words.count && !equal(words.items[i], "--"); i++) {
		const char *word = words.items[i];
		bool cluster = i == 0 && *word != '-' && !strchr(word, '=');

		if ((cluster || (*word == '-' && strlen(word) == 2)) && strpbrk(word, letters))
			return true;
	}
	return false;
}
