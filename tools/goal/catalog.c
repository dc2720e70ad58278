#include "goal/catalog.h"

#include <stdio.h>

#include "goal/explain.h"
#include "goal/testing.h"
#include "ship/cargo.h"
#include "ship/changes.h"
#include "ship/code.h"
#include "ship/compdb.h"
#include "ship/install.h"
#include "ship/report.h"
#include "ship/sdist.h"
#include "ship/usage.h"
#include "ship/warnings.h"
#include "ship/wheel.h"

const struct goal goal_table[] = {
	{"why", AFTER_PLANNING, why_goal, "what would be rebuilt, and the reason for each"},
	{"doctor", AFTER_NOTHING, doctor_goal, "toolkit, compiler, driver, GPUs and archs"},
	{"test", AFTER_BUILDING_TESTS, test_goal, "build and run the programs of KERNELS_TEST"},
	{"report", AFTER_BUILDING, report_goal, "registers, occupancy, sizes and compile times"},
	{"changes", AFTER_BUILDING, changes_goal,
         "what the last build did to each kernel; with KERNEL=, its code"},
	{"sass", AFTER_BUILDING, sass_goal, "the machine code of KERNEL=GLOB, beside its source"},
	{"ptx", AFTER_BUILDING, ptx_goal, "the same for its PTX"},
	{"warnings", AFTER_PLANNING, warnings_goal,
         "every current output's warnings, without compiling"},
	{"usage", AFTER_PLANNING, usage_goal,
         "lines that use each library from C, Python, Rust, ghc"},
	{"cargo", AFTER_BUILDING, cargo_goal, "build, and print cargo's directives"},
	{"python", AFTER_BUILDING, python_goal, "build, and name the files for kernels_mk.load"},
	{"wheel", AFTER_BUILDING, wheel_goal, "build, and name the files of a wheel"},
	{"sdist", AFTER_BUILDING, sdist_goal, "build, and name the files that were read"},
	{"compdb", AFTER_PLANNING, compdb_goal, "write compile_commands.json for clangd"},
	{"install", AFTER_BUILDING, install_goal,
         "programs, libraries, headers, .pc files, images, manifest"},
	{"uninstall", AFTER_NOTHING, uninstall_goal, "remove what kernels-install wrote"},
	{NULL, AFTER_NOTHING, NULL, NULL},
};

int help_goal(void)
{
	puts("Targets\n"
	     "  kernels            build everything\n"
	     "  build/NAME.cubin   build one output, declared or not (also .ptx, .fatbin, .o)\n"
	     "  kernels-clean      remove what was built, and nothing else\n"
	     "  kernels-retry      try skipped kernels again");
	for (const struct goal *goal = goal_table; goal->name; goal++)
		printf("  kernels-%-10s %s\n", goal->name, goal->help);
	puts("  kernels-help       this text\n"
	     "\n"
	     "On the command line\n"
	     "  ARCH=\"80 90a\"      sm_89, 8.9, 8.6+PTX, compute_80, 80-real, all, all-major, "
	     "native\n"
	     "  DEBUG=1            -G -g in place of -O3\n"
	     "  V=1, V=2           show commands; also why each ran\n"
	     "  BUILD_DIR=         the output folder (build)\n"
	     "  NVCC=, CUDA_HOME=, CUDAHOSTCXX=, CUDNN_HOME=, NVCCFLAGS=,\n"
	     "  PREFIX=, BINDIR=, LIBDIR=, DESTDIR=\n"
	     "\n"
	     "Before the include\n"
	     "  KERNELS_CUBIN, KERNELS_PTX, KERNELS_FATBIN, KERNELS_OBJECT    sources or globs\n"
	     "  KERNELS_SHARED, KERNELS_STATIC                                library names\n"
	     "  KERNELS_PROGRAM, KERNELS_TEST                                 names, sources or "
	     "globs\n"
	     "  KERNELS_PYTHON                                                module names\n"
	     "  KERNELS_EXCLUDE, KERNELS_FLAGS, KERNELS_DEFAULT_ARCH, KERNELS_MISSING_NVCC,\n"
	     "  KERNELS_STRICT, KERNELS_EMBED, KERNELS_LAUNCHER, KERNELS_MEMORY, KERNELS_SPLIT,\n"
	     "  KERNELS_ONLY, KERNELS_STEPS, KERNELS_STORE, KERNELS_STORE_SIZE,\n"
	     "  KERNELS_RUNNER, KERNELS_TIMEOUT, KERNELS_TEST_FILTER,\n"
	     "  KERNELS_SHARE_PTX, KERNELS_HOOKS, KERNELS_CUDA_SEARCH, KERNELS_PACKAGE, "
	     "KERNELS_SKIP\n"
	     "  KERNELS_ARCHS, KERNELS_MIN_ARCH, KERNELS_CUDA_VERSION         read-only\n"
	     "  SOURCE.key, PATTERN.key    name if_present each_arch\n"
	     "  LIBRARY.key, PROGRAM.key   sources rdc exports verify libs ldflags cudart version "
	     "headers\n"
	     "                             max_glibc abi3 optional_libs packages\n"
	     "                             public_flags rpath args timeout\n"
	     "  either                     flags host_flags try_flags needs arch min_arch split "
	     "entries\n"
	     "                             max_regs max_stack max_shared max_spills std\n"
	     "                             max_instructions variants optional\n"
	     "\n"
	     "The top of kernels.mk explains each of them.");
	return 0;
}
