#include "rule/kinds.h"

const struct rule *const all_rules[JOB_KIND_COUNT] = {
	[JOB_CUBIN] = &cubin_rule,
	[JOB_PTX] = &ptx_rule,
	[JOB_FATBIN] = &fatbin_rule,
	[JOB_OBJECT] = &object_rule,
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
	[JOB_COPY] = &copy_rule,
	[JOB_SONAME] = &soname_rule,
};
