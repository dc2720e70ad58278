/*
 * Every kind of job. The rule NAME_rule is defined in rule/NAME.c, or beside its near twin.
 * Those files have no other name to offer, so this is the header of them all.
 */
#ifndef KMK_RULE_KINDS_H
#define KMK_RULE_KINDS_H

#include "graph/rule.h"

#define PTX_PLACEHOLDER "// This kernel was skipped.\n"

#define SOURCE_LIST_RULE(name, its_rule, help)                                                     \
	extern const struct rule its_rule; /* NOLINT(bugprone-macro-parentheses) */
SOURCE_LISTS(SOURCE_LIST_RULE)

extern const struct rule c_rule, cxx_rule, assembler_rule, foreign_rule, device_link_rule,
	static_rule, shared_rule, module_rule, embed_rule, copy_rule, soname_rule, program_rule,
	test_rule, open_archive_rule, signatures_rule, signatures_file_rule, bindings_rule;

extern const struct rule *const all_rules[JOB_KIND_COUNT];

#endif
