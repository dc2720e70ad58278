/* What planning has to say. Planning prints nothing: a recipe does, if kernels are wanted. */
#ifndef KMK_CONFIG_NOTICES_H
#define KMK_CONFIG_NOTICES_H

#include "base/list.h"
#include "base/message.h"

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
