/* What a source's settings ask of its output: the kernels in .entries, and the budgets. */
#ifndef KMK_RULE_UNIT_CHECKS_H
#define KMK_RULE_UNIT_CHECKS_H

#include "run/work.h"

/* A rule's `check` and `checks_key`. */
void unit_check(struct work *work, struct verdict *verdict);
uint64_t unit_checks_key(const struct job *job);
/* As unit_check, with the budget measured on another file that was made from the product. */
void unit_check_as(struct work *work, const char *measured, struct verdict *verdict);

#endif
