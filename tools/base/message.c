#include "base/message.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/stream.h"
#include "base/text.h"

const char *message_prefix = "kmk";

const char *colour(int fd, const char *code)
{
	const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if ((refused && *refused) || (terminal && equal(terminal, "dumb")) || !isatty(fd))
		return "";
	return format("\033[%sm", code);
}

/* One write a message, so that parallel jobs never interleave. */
static void say(const char *label, const char *code, const char *pattern, va_list args)
{
	struct buffer text = {0}, line = {0};

	buffer_vprintf(&text, pattern, args);
	buffer_printf(&line, "%s: %s%s:%s ", message_prefix, colour(STDERR_FILENO, code), label,
	              colour(STDERR_FILENO, "0"));
	for (char *rest = buffer_text(&text), *part; (part = next_line(&rest));) {
		buffer_add_printable(&line, part);
		buffer_add(&line, "\n");
	}
	write_all(STDERR_FILENO, line.data, line.size);
	buffer_free(&text);
	buffer_free(&line);
}

void note(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	say("note", "1", pattern, args);
	va_end(args);
}

void warn(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	say("warning", "1;33", pattern, args);
	va_end(args);
}

void complain(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	say("error", "1;31", pattern, args);
	va_end(args);
}

void die(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	say("error", "1;31", pattern, args);
	va_end(args);
	exit(EXIT_BAD_INPUT);
}

/* One wrong setting can fail for each of thousands of sources. */
enum { MOST_NOTICES = 20 };

bool notices_are_full(const struct list *messages)
{
	return messages->count >= MOST_NOTICES;
}

void notice(struct list *messages, const char *pattern, ...)
{
	struct buffer text = {0};
	va_list args;

	if (notices_are_full(messages))
		return;
	va_start(args, pattern);
	buffer_vprintf(&text, pattern, args);
	va_end(args);
	list_add_new(messages, text.data);
}

const char *suggestion(const struct list *choices, const char *word)
{
	const char *nearest = list_nearest(choices, word);

	return nearest ? format("; did you mean %s?", nearest) : "";
}
