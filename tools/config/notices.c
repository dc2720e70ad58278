#include "config/notices.h"

#include "base/text.h"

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
