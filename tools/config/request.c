#include "config/request.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/words.h"
#include "cuda/arch.h"

#define REQUEST_HEADING "kmk-request 2"
#define REQUEST_MARK "\n@kmk@ "

enum fact_form { FACT_TEXT, FACT_NUMBER, FACT_WORDS, FACT_ENTRY_EACH };

#define FACT(name, part, form)                                                                     \
	{                                                                                          \
		name, offsetof(struct request, part), form                                         \
	}

static const struct fact {
	const char *name;
	size_t offset;
	enum fact_form form;
} known_facts[] = {
	FACT(".build", make.build, FACT_TEXT),
	FACT(".debug", make.debug, FACT_TEXT),
	FACT(".makefile", make.makefile, FACT_TEXT),
	FACT(".restarts", make.restarts, FACT_NUMBER),
	FACT(".shell", make.shell, FACT_TEXT),
	FACT(".names", make.names, FACT_TEXT),
	FACT(".assigned", make.assigned, FACT_WORDS),
	FACT(".goals", make.goals, FACT_WORDS),
	FACT(".makeflags", make.flags, FACT_WORDS),
	FACT(".makefiles", make.makefiles, FACT_WORDS),
	FACT(".inputs", make.inputs, FACT_WORDS),
	FACT(".file-variables", make.file_variables, FACT_WORDS),
	FACT(".changed", make.changed, FACT_WORDS),
	FACT(".referred", make.referred, FACT_WORDS),
	FACT(".for-target", make.for_target, FACT_WORDS),
	FACT(".jobs", planned.jobs, FACT_NUMBER),
	FACT(".stale", planned.stale, FACT_NUMBER),
	FACT(".announced", planned.announced, FACT_NUMBER),
	FACT(".compiles", planned.compiles, FACT_NUMBER),
	FACT(".memory", planned.memory, FACT_NUMBER),
	FACT(".tidy", planned.tidy, FACT_NUMBER),
	FACT(".globbed", planned.globbed, FACT_NUMBER),
	FACT(".summary", planned.summary, FACT_TEXT),
	FACT(".gpus", planned.gpus, FACT_TEXT),
	FACT(".no-gpu", planned.no_gpu, FACT_TEXT),
	FACT(".python", planned.python, FACT_TEXT),
	FACT(".error", planned.errors, FACT_ENTRY_EACH),
	FACT(".warning", planned.warnings, FACT_ENTRY_EACH),
	FACT(".note", planned.notes, FACT_ENTRY_EACH),
	FACT(".missing", planned.missing, FACT_ENTRY_EACH),
	FACT(".orphan", planned.orphans, FACT_ENTRY_EACH),
};

static bool request_take_fact(struct request *request, const char *name, const char *value)
{
	for (size_t i = 0; *name == '.' && i < COUNT_OF(known_facts); i++) {
		void *field = (char *)request + known_facts[i].offset;

		if (!equal(name, known_facts[i].name))
			continue;
		if (known_facts[i].form == FACT_TEXT)
			*(const char **)field = *value ? value : NULL;
		else if (known_facts[i].form == FACT_NUMBER)
			*(uint64_t *)field = strtoull(value, NULL, 10);
		else if (known_facts[i].form == FACT_WORDS)
			*(struct list *)field = list_split(value, BLANKS);
		else
			list_add(field, value);
		return true;
	}
	return false;
}

static char *cut_field(char **rest)
{
	char *field = *rest, *end = field + strcspn(field, " ");

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return field;
}

static void request_take_entry(struct request *request, char *entry)
{
	struct variable *variable = allocate(sizeof(*variable));

	variable->name = cut_field(&entry);
	const char *origin = cut_field(&entry);
	variable->origin = equal(origin, "environment") ? FROM_ENVIRONMENT
	                   : equal(origin, "command")   ? FROM_COMMAND_LINE
	                   : equal(origin, "override")  ? FROM_OVERRIDE
	                                                : FROM_MAKEFILE;
	variable->value = trimmed(entry);
	if (request_take_fact(request, variable->name, variable->value))
		return;
	request->variables = grow(request->variables, request->count, sizeof(variable));
	request->variables[request->count++] = variable;

	const struct variable *rival = map_get(&request->by_name, variable->name);
	if (!rival || rival->origin <= variable->origin)
		request_replace(request, variable->name, variable);
}

struct request *request_parse(char *text)
{
	struct request *request = allocate(sizeof(*request));
	char *mark = strstr(text, REQUEST_MARK);

	request->values.asked = allocate(sizeof(*request->values.asked));
	if (!starts_with(text, REQUEST_HEADING) || !strchr(BLANKS, text[strlen(REQUEST_HEADING)]))
		return NULL;
	while (mark) {
		char *entry = mark + strlen(REQUEST_MARK);

		mark = strstr(entry, REQUEST_MARK);
		if (mark)
			*mark = '\0';
		request_take_entry(request, entry);
	}
	return request;
}

struct request *request_load(const char *path)
{
	char *text = file_text(path);

	if (!text)
		die("cannot read %s: %s; run make again", path, strerror(errno));

	struct request *request = request_parse(text);
	if (!request)
		die("kernels.mk and kmk are of different releases; install both from the same one");
	request->path = path;
	return request;
}

char *request_entries(const struct plan_facts *facts)
{
	const struct request whole = {.planned = *facts};
	struct buffer entries = {0};

	for (size_t i = 0; i < COUNT_OF(known_facts); i++) {
		const void *field = (const char *)&whole + known_facts[i].offset;
		struct list values = {0};

		if (known_facts[i].form == FACT_ENTRY_EACH)
			values = *(const struct list *)field;
		else if (known_facts[i].form == FACT_NUMBER)
			list_add(&values, format("%" PRIu64, *(const uint64_t *)field));
		else if (known_facts[i].form == FACT_TEXT && *(const char *const *)field)
			list_add(&values, *(const char *const *)field);
		for (size_t j = 0; j < values.count; j++)
			buffer_printf(&entries, REQUEST_MARK "%s kmk %s", known_facts[i].name,
			              replaced(values.items[j], "\n@", "\n @"));
	}
	return buffer_text(&entries);
}

void request_extend(const struct request *request, const char *entries)
{
	int fd = open(request->path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0 || !write_all(fd, entries, strlen(entries)) || close(fd) != 0)
		die("cannot write %s: %s; check the folder's permissions and the free space",
		    request->path, strerror(errno));
}

static bool may_hide(const struct request *request, const char *name)
{
	return request_variable(request, name) &&
	       request_variable(request, name)->origin == FROM_MAKEFILE;
}

void request_complete(struct request *request)
{
	struct buffer entries = {0}, environment = {0};

	if (may_hide(request, "ARCH") || may_hide(request, "KERNELS_ARCH") ||
	    may_hide(request, "KERNELS_VERBOSE"))
		file_read(format("/proc/%ld/environ", (long)getppid()), &environment);
	for (size_t at = 0; at < environment.size; at += strlen(environment.data + at) + 1) {
		const char *pair = environment.data + at,
			   *name = copy_span(pair, strcspn(pair, "="));

		if (one_of(name, "ARCH KERNELS_ARCH KERNELS_VERBOSE") && may_hide(request, name) &&
		    strlen(pair) > strlen(name) + 1 && !is_cpu_name(pair + strlen(name) + 1))
			buffer_printf(&entries, REQUEST_MARK "%s environment %s", name,
			              replaced(pair + strlen(name) + 1, "\n", " "));
	}
	if (!entries.size)
		return;
	request_extend(request, entries.data);
	*request = *request_load(request->path);
}

void request_replace(struct request *request, const char *name, struct variable *variable)
{
	map_put(&request->by_name, name, variable);
	map_put(&request->values.values, name, variable ? (void *)variable->value : NULL);
}

struct makefiles *request_makefiles(struct request *request)
{
	if (!request->makefiles)
		request->makefiles = makefiles_scan(&request->make.makefiles);
	return request->makefiles;
}

struct list exports_take(int argc, char **argv)
{
	struct list words = {0}, exports = {0};

	for (int i = 0; i < argc; i++) {
		const char *text = *argv[i] == '@' ? file_text(argv[i] + 1) : NULL;

		if (text && unlink(argv[i] + 1) == 0)
			words_split(text, &words);
		else
			list_add(&words, argv[i]);
	}
	for (size_t i = 0; i < words.count; i++)
		if (is_shell_name(copy_span(words.items[i], strcspn(words.items[i], "="))))
			list_add(&exports, replaced(words.items[i], "<NL>", "\n"));
	return exports;
}

void exports_apply(const struct list *exports)
{
	for (size_t i = 0; i < exports->count; i++) {
		if (strchr(exports->items[i], '='))
			putenv(copy_text(exports->items[i]));
		else
			unsetenv(exports->items[i]);
	}
}

const struct variable *request_variable(const struct request *request, const char *name)
{
	map_mark(request->values.asked, name);
	return map_get(&request->by_name, name);
}

const char *request_value(const struct request *request, const char *name)
{
	return variable_value(&request->values, name);
}

struct list request_list(const struct request *request, const char *name, const char *separators)
{
	return list_split(request_value(request, name) ? request_value(request, name) : "",
	                  separators);
}

bool request_has_option(const struct request *request, const char *letters)
{
	struct list words = request->make.flags;

	/* Make puts its single letters in the first word; a makefile may append "-s". */
	for (size_t i = 0; i < words.count && !equal(words.items[i], "--"); i++) {
		const char *word = words.items[i];
		bool cluster = i == 0 && *word != '-' && !strchr(word, '=');

		if ((cluster || (*word == '-' && strlen(word) == 2)) && strpbrk(word, letters))
			return true;
	}
	return false;
}
