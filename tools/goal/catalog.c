#include "goal/catalog.h"

#include <stdio.h>

#include "goal/doctor.h"
#include "goal/testing.h"
#include "goal/why.h"
#include "report/changes.h"
#include "report/code.h"
#include "report/report.h"
#include "report/warnings.h"
#include "ship/cargo.h"
#include "ship/compdb.h"
#include "ship/install.h"
#include "ship/sdist.h"
#include "ship/usage.h"
#include "ship/wheel.h"

const struct goal goal_table[] = {
	{"why", AFTER_PLANNING, why_goal, "list what would be rebuilt, and why"},
	{"doctor", AFTER_NOTHING, doctor_goal,
         "show the toolkit, driver and GPUs, and what is wrong with them"},
	{"test", AFTER_BUILDING_TESTS, test_goal, "build and run the programs of KERNELS_TEST"},
	{"report", AFTER_BUILDING, report_goal,
         "show registers, occupancy, sizes and compile times"},
	{"changes", AFTER_BUILDING, changes_goal,
         "show what the last build did to each kernel, or to KERNEL=GLOB"},
	{"sass", AFTER_BUILDING, sass_goal,
         "show the machine code of KERNEL=GLOB, beside its source"},
	{"ptx", AFTER_BUILDING, ptx_goal, "show the PTX of KERNEL=GLOB, beside its source"},
	{"warnings", AFTER_PLANNING, warnings_goal,
         "print the compilers' warnings again, without compiling"},
	{"usage", AFTER_PLANNING, usage_goal,
         "print how to use each library from C, Python, Rust and Haskell"},
	{"cargo", AFTER_BUILDING, cargo_goal, "build, and print the lines that cargo reads"},
	{"python", AFTER_BUILDING, python_goal,
         "build, and list the modules (kernels_mk.load runs this)"},
	{"wheel", AFTER_BUILDING, wheel_goal,
         "build, and list the files of a wheel (pip runs this)"},
	{"sdist", AFTER_BUILDING, sdist_goal, "build, and list the files of a source distribution"},
	{"compdb", AFTER_PLANNING, compdb_goal, "write compile_commands.json for clangd"},
	{"install", AFTER_BUILDING, install_goal, "build, and install under PREFIX"},
	{"uninstall", AFTER_NOTHING, uninstall_goal, "remove what kernels-install wrote"},
	{NULL, AFTER_NOTHING, NULL, NULL},
};

int help_goal(void)
{
	puts("Targets\n"
	     "  kernels            build everything but the tests\n"
	     "  build/NAME.cubin   build one output, declared or not (also .ptx, .fatbin, .o)\n"
	     "  kernels-clean      remove what was built, and nothing else\n"
	     "  kernels-retry      try to compile skipped sources again");
	for (const struct goal *goal = goal_table; goal->name; goal++)
		printf("  kernels-%-10s %s\n", goal->name, goal->help);
	puts("  kernels-help       print this text\n"
	     "\n"
	     "On the command line\n"
	     "  ARCH=\"80 90\"       the GPUs to build for, in this run only; an arch may also be\n"
	     "                     sm_90a, 8.6+PTX, compute_80, 80-real, all, all-major or native\n"
	     "  DEBUG=1            compile with -G -g in place of -O3\n"
	     "  V=1                show each command; V=2 also shows why it ran\n"
	     "  BUILD_DIR=out      write the outputs there, in place of build\n"
	     "  NVCCFLAGS=FLAGS    add nvcc flags, after all others\n"
	     "  CUDA_HOME=FOLDER   use this toolkit; NVCC names the compiler itself\n"
	     "  CUDAHOSTCXX=g++    use this compiler for the code that runs on the CPU\n"
	     "  CUDNN_HOME=FOLDER  find cuDNN there; NCCL_HOME and MPI_HOME are alike\n"
	     "  PREFIX=/usr/local  install there; see also BINDIR, LIBDIR, INCLUDEDIR and DESTDIR\n"
	     "In the environment, the first four are KERNELS_ARCH, KERNELS_DEBUG,\n"
	     "KERNELS_VERBOSE and KERNELS_BUILD_DIR.\n"
	     "\n"
	     "In the Makefile, before the include\n"
	     "  lists of sources   KERNELS_CUBIN KERNELS_PTX KERNELS_FATBIN KERNELS_OBJECT\n"
	     "                     KERNELS_EXCLUDE\n"
	     "  what is linked     KERNELS_SHARED KERNELS_STATIC KERNELS_PROGRAM KERNELS_PYTHON\n"
	     "  tests              KERNELS_TEST KERNELS_TEST_FILTER KERNELS_RUNNER "
	     "KERNELS_TIMEOUT\n"
	     "  the compiler       KERNELS_FLAGS KERNELS_DEFAULT_ARCH KERNELS_CUDA_SEARCH\n"
	     "                     KERNELS_MISSING_NVCC KERNELS_SKIP\n"
	     "  build speed        KERNELS_ONLY KERNELS_STORE KERNELS_STORE_SIZE KERNELS_STEPS\n"
	     "                     KERNELS_SHARE_PTX KERNELS_SPLIT KERNELS_MEMORY "
	     "KERNELS_LAUNCHER\n"
	     "  shipping           KERNELS_STRICT KERNELS_EMBED KERNELS_PACKAGE\n"
	     "  your own targets   KERNELS_HOOKS\n"
	     "  for you to read    KERNELS_OUTPUTS KERNELS_ARCHS KERNELS_MIN_ARCH\n"
	     "                     KERNELS_CUDA_VERSION\n"
	     "\n"
	     "Settings, such as src/k.cu.flags, src/%.cu.flags, or scan.flags for a library\n"
	     "  on anything        .flags .host_flags .try_flags .std .needs .arch .min_arch\n"
	     "                     .split .variants .optional .entries .max_regs .max_stack\n"
	     "                     .max_shared .max_spills .max_instructions\n"
	     "  on a source        .name .each_arch .if_present\n"
	     "  on what is linked  .sources .libs .optional_libs .packages .ldflags .cudart .rdc\n"
	     "                     .public_flags .rpath .exports .verify .version .headers\n"
	     "                     .max_glibc .abi3 .args .timeout\n"
	     "\n"
	     "The top of kernels.mk explains each variable and setting.");
	return 0;
}
