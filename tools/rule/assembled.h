/* Cubins and fatbins whose source is a .ptx file: the forms that those two rules have for one. */
#ifndef KMK_RULE_ASSEMBLED_H
#define KMK_RULE_ASSEMBLED_H

#include "graph/rule.h"

extern const struct rule assembled_cubin_rule, assembled_fatbin_rule;

#endif
