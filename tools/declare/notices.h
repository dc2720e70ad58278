/* What planning has to say. Planning prints nothing: a recipe does, if kernels are wanted. */
#ifndef KMK_DECLARE_NOTICES_H
#define KMK_DECLARE_NOTICES_H

#include "base/list.h"
#include "base/message.h"

struct notices {
	struct list errors, warnings, notes;
};

/* Adds a message, unless it is there already. */
void notice(struct list *messages, const char *pattern, ...) PRINTF_LIKE(2);
/* "; did you mean X?" for the nearest of the choices, or "". */
const char *suggestion(const struct list *choices, const char *word);

#endif
