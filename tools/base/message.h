/* Messages for people, on standard error. */
#ifndef KMK_BASE_MESSAGE_H
#define KMK_BASE_MESSAGE_H

#include "base/text.h"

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

#endif
