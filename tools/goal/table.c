#include "goal/table.h"

#include "goal/goal.h"
#include "ship/embed.h"
#include "ship/goals.h"

const struct goal goal_table[] = {
	{"why", AFTER_PLANNING, why_goal, "what would be rebuilt, and the reason for each"},
	{"doctor", AFTER_NOTHING, doctor_goal, "toolkit, compiler, driver, GPUs and archs"},
	{"report", AFTER_BUILDING, report_goal, "registers, occupancy, sizes and compile times"},
	{"usage", AFTER_BUILDING, usage_goal,
         "lines that use each library from C, Python, Rust, ghc"},
	{"cargo", AFTER_BUILDING, cargo_goal, "build, and print cargo's directives"},
	{"compdb", AFTER_PLANNING, compdb_goal, "write compile_commands.json for clangd"},
	{"install", AFTER_BUILDING, install_goal,
         "libraries, headers, .pc files, images, manifest"},
	{"uninstall", AFTER_NOTHING, uninstall_goal, "remove what kernels-install wrote"},
	{NULL, AFTER_NOTHING, NULL, NULL},
};

source_writer *const embedding_writer = embed_write;
