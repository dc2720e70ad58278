/* Messages for people: on standard error, or gathered for later. */
#ifndef KMK_BASE_MESSAGE_H
#define KMK_BASE_MESSAGE_H

#include "base/list.h"
#include "base/text.h"

/* Messages for people, on standard error. */

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2 };

/* The word that starts each message: "kmk", or "kernels.mk" inside a build. */
extern const char *message_prefix;

void note(const char *pattern, ...) PRINTF_LIKE(1);
void warn(const char *pattern, ...) PRINTF_LIKE(1);
void complain(const char *pattern, ...) PRINTF_LIKE(1);
/* Complains, then exits with EXIT_BAD_INPUT. */
_Noreturn void die(const char *pattern, ...) PRINTF_LIKE(1);

/* The escape sequence for an SGR code such as "1;31", or "" where colour is unwanted. */
const char *colour(int fd, const char *code);

/* What planning has to say. Planning prints nothing: a recipe does, if kernels are wanted. */

struct notices {
	struct list errors, warnings, notes;
};

/* Adds a message, unless it is there already. */
void notice(struct list *messages, const char *pattern, ...) PRINTF_LIKE(2);
/* Whether more messages would be dropped, so that costly advice is not worth finding. */
bool notices_are_full(const struct list *messages);
/* "; did you mean X?" for the nearest of the choices, or "". */
const char *suggestion(const struct list *choices, const char *word);

#endif
