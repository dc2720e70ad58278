#include "rule/kinds.h"

#define SOURCE_LIST_ROW(name, rule, help) [JOB_##name] = &(rule),

const struct rule *const all_rules[JOB_KIND_COUNT] = {
	SOURCE_LISTS(SOURCE_LIST_ROW) /* cubins and their like */
		[JOB_C] = &c_rule,
	[JOB_CXX] = &cxx_rule,
	[JOB_ASSEMBLER] = &assembler_rule,
	[JOB_FOREIGN] = &foreign_rule,
	[JOB_DEVICE_LINK] = &device_link_rule,
	[JOB_STATIC] = &static_rule,
	[JOB_OPEN_ARCHIVE] = &open_archive_rule,
	[JOB_SHARED] = &shared_rule,
	[JOB_MODULE] = &module_rule,
	[JOB_PROGRAM] = &program_rule,
	[JOB_TEST] = &test_rule,
	[JOB_EMBED] = &embed_rule,
	[JOB_SIGNATURES] = &signatures_rule,
	[JOB_SIGNATURES_FILE] = &signatures_file_rule,
	[JOB_BINDINGS] = &bindings_rule,
	[JOB_COPY] = &copy_rule,
	[JOB_SONAME] = &soname_rule,
};
