#include "config/names.h"

#include <strings.h>

#include "base/map.h"

#define SOURCE_LIST_NAME(name, rule, help) {"KERNELS_" #name, GROUP_PRODUCTS, VAR_LIST, help},

/* One row is one line of help, which the formatter would scatter. */
/* clang-format off */
const struct variable_name variable_names[] = {
	SOURCE_LISTS(SOURCE_LIST_NAME)
	{"KERNELS_SHARED", GROUP_PRODUCTS, VAR_LIST, "Names of libraries. Each gives libNAME.so."},
	{"KERNELS_STATIC", GROUP_PRODUCTS, VAR_LIST, "Names of libraries. Each gives libNAME.a."},
	{"KERNELS_PROGRAM", GROUP_PRODUCTS, VAR_LIST,
	 "Names of programs, or sources that are each a program."},
	{"KERNELS_TEST", GROUP_PRODUCTS, VAR_LIST,
	 "Programs and .py or .sh scripts that kernels-test runs. They are never installed."},
	{"KERNELS_PYTHON", GROUP_PRODUCTS, VAR_LIST, "Names of Python modules, such as pkg._C."},
	{"KERNELS_EMBED", GROUP_PRODUCTS, VAR_PRIVATE,
	 "c, rust or both: write source code that holds the cubins, PTX and fatbins."},
	{"KERNELS_BINDINGS", GROUP_PRODUCTS, VAR_PRIVATE,
	 "Any of c, rust and python: write a typed function that launches each kernel."},
	{"KERNELS_EXCLUDE", GROUP_PRODUCTS, VAR_LIST,
	 "Globs to take out of every list. !GLOB in a list acts on that list alone."},

	{"KERNELS_FLAGS", GROUP_BUILD, VAR_PRIVATE, "nvcc flags for every source."},
	{"KERNELS_DEFAULT_ARCH", GROUP_BUILD, 0,
	 "The archs to use when none is asked for and no GPU is found."},
	{"KERNELS_MISSING_NVCC", GROUP_BUILD, 0,
	 "With no nvcc: error, skip (write empty outputs) or fetch (with pip)."},
	{"KERNELS_SKIP", GROUP_BUILD, 0, "1 writes empty outputs, even if there is an nvcc."},
	{"KERNELS_CUDA_SEARCH", GROUP_BUILD, 0,
	 "The last places to look for a toolkit (/usr/local/cuda* /opt/cuda)."},
	{"KERNELS_STRICT", GROUP_BUILD, 0,
	 "1 makes it an error to skip anything, or to guess an arch."},
	{"KERNELS_LAUNCHER", GROUP_BUILD, 0,
	 "A command to put before the compiler, such as ccache or sccache."},
	{"KERNELS_MEMORY", GROUP_BUILD, 0,
	 "The memory that parallel compiles may use together (what is free)."},
	{"KERNELS_SPLIT", GROUP_BUILD, 0, "1 spreads the compile of one source over idle cores."},
	{"KERNELS_ONLY", GROUP_BUILD, 0,
	 "In what is recompiled, compile only these kernels: gemv_* or gemm:N=128."},
	{"KERNELS_STEPS", GROUP_BUILD, 0,
	 "0 makes one plain nvcc call for each output, and reuses none of its steps."},
	{"KERNELS_STORE", GROUP_BUILD, 0,
	 "The folder that keeps the results of nvcc's steps (in the build folder)."},
	{"KERNELS_STORE_SIZE", GROUP_BUILD, 0, "The most that this folder may hold (2G)."},
	{"KERNELS_SHARE_PTX", GROUP_BUILD, 0,
	 "0 compiles PTX for every arch, even where it would be the same."},
	{"KERNELS_PACKAGE", GROUP_BUILD, VAR_PRIVATE,
	 "Cubins and PTX are installed in LIBDIR/kernels/ under this name."},
	{"KERNELS_HOOKS", GROUP_BUILD, VAR_PRIVATE,
	 "Your targets that also do the work of kernels.mk (all clean). You can add check, "
	 "install and uninstall."},
	{"KERNELS_TEST_FILTER", GROUP_BUILD, VAR_TESTS,
	 "Names or globs of the only tests to build and run."},
	{"KERNELS_RUNNER", GROUP_BUILD, VAR_TESTS,
	 "A command to put before each test, such as compute-sanitizer."},
	{"KERNELS_TIMEOUT", GROUP_BUILD, VAR_TESTS, "The seconds that each test may take (300)."},

	{"KERNELS_OUTPUTS", GROUP_TO_READ, VAR_READ_ONLY | VAR_IN_MAKE,
	 "After the include, every output but the tests."},
	{"KERNELS_ARCHS", GROUP_TO_READ, VAR_READ_ONLY,
	 "The archs of the build, such as sm_80 sm_90 compute_90."},
	{"KERNELS_MIN_ARCH", GROUP_TO_READ, VAR_READ_ONLY, "The number of the lowest, such as 80."},
	{"KERNELS_CUDA_VERSION", GROUP_TO_READ, VAR_READ_ONLY,
	 "The toolkit's release, such as 13.0."},

	{"ARCH", GROUP_RUN, VAR_ARCHS,
	 "The GPUs to build for, such as \"80 90\". An arch may also be sm_90a, 8.6+PTX, "
	 "compute_80, 80-real, all, all-major or native."},
	{"KERNELS_ARCH", GROUP_RUN, VAR_ARCHS, "The long name of ARCH."},
	{"DEBUG", GROUP_RUN, VAR_IN_MAKE, "1 compiles with -G -g in place of -O3."},
	{"KERNELS_DEBUG", GROUP_RUN, 0, "The same, and it works from the environment too."},
	{"V", GROUP_RUN, 0, "1 shows each command, and 2 also shows why it ran."},
	{"KERNELS_VERBOSE", GROUP_RUN, 0, "The same, and it works from the environment too."},
	{"BUILD_DIR", GROUP_RUN, VAR_IN_MAKE, "The folder for the outputs (build)."},
	{"KERNELS_BUILD_DIR", GROUP_RUN, VAR_PRIVATE,
	 "The same, and it works from the environment too."},
	{"NVCCFLAGS", GROUP_RUN, 0, "nvcc flags, after all others."},
	{"NVCC", GROUP_RUN, VAR_TOOLKIT, "The nvcc to use."},
	{"CUDA_HOME", GROUP_RUN, VAR_TOOLKIT, "The folder of the toolkit to use."},
	{"CUDAHOSTCXX", GROUP_RUN, VAR_TOOLKIT, "The compiler for the code that runs on the CPU."},
	{"CUDA_TARGET_ROOT", GROUP_RUN, 0, "The CUDA libraries of another CPU, in a cross build."},
	{"CUDNN_HOME", GROUP_RUN, 0, "Where cuDNN is."},
	{"NCCL_HOME", GROUP_RUN, 0, "Where NCCL is."},
	{"MPI_HOME", GROUP_RUN, 0, "Where MPI is."},
	{"MPICXX", GROUP_RUN, 0, "MPI's compiler wrapper, which is asked for its flags."},
	{"PKG_CONFIG", GROUP_RUN, 0, "The pkg-config that finds .packages."},
	{"PYTHON", GROUP_RUN, VAR_WITH_HOST_CODE, "The Python that modules are built for."},
	{"KERNEL", GROUP_RUN, VAR_IN_RECIPE,
	 "A glob of the kernels that kernels-sass and its like show."},
	{"PREFIX", GROUP_RUN, VAR_IN_RECIPE | VAR_IN_MAKE, "Where to install (/usr/local)."},
	{"BINDIR", GROUP_RUN, VAR_IN_RECIPE | VAR_IN_MAKE, "Where programs are installed."},
	{"LIBDIR", GROUP_RUN, VAR_IN_RECIPE | VAR_IN_MAKE, "Where libraries are installed."},
	{"INCLUDEDIR", GROUP_RUN, VAR_IN_RECIPE | VAR_IN_MAKE, "Where headers are installed."},
	{"DESTDIR", GROUP_RUN, VAR_IN_RECIPE | VAR_IN_MAKE, "A folder to stage the install in."},

	/* These belong to other tools, which explain them. */
	{"CPPFLAGS", GROUP_OUTSIDE, VAR_WITH_HOST_CODE | VAR_SHARED, NULL},
	{"CFLAGS", GROUP_OUTSIDE, VAR_WITH_HOST_CODE | VAR_SHARED, NULL},
	{"CXXFLAGS", GROUP_OUTSIDE, VAR_WITH_HOST_CODE | VAR_SHARED, NULL},
	{"LDFLAGS", GROUP_OUTSIDE, VAR_WITH_HOST_CODE | VAR_SHARED, NULL},
	{"VPATH", GROUP_OUTSIDE, 0, NULL},
	{"CC_FOR_BUILD", GROUP_OUTSIDE, VAR_IN_MAKE, NULL},
	{"CUDA_COMPUTE_CAP", GROUP_OUTSIDE, VAR_ARCHS, NULL},
	{"CUDAARCHS", GROUP_OUTSIDE, VAR_ARCHS, NULL},
	{"TORCH_CUDA_ARCH_LIST", GROUP_OUTSIDE, VAR_ARCHS, NULL},
	{"CUDA_VISIBLE_DEVICES", GROUP_OUTSIDE, 0, NULL},
	{"CUDACXX", GROUP_OUTSIDE, VAR_TOOLKIT, NULL},
	{"CUDA_PATH", GROUP_OUTSIDE, VAR_TOOLKIT, NULL},
	{"CUDA_ROOT", GROUP_OUTSIDE, VAR_TOOLKIT, NULL},
	{"PATH", GROUP_OUTSIDE, VAR_TOOLKIT, NULL},
	{"HOME", GROUP_OUTSIDE, 0, NULL},
	{"CONDA_PREFIX", GROUP_OUTSIDE, 0, NULL},
	{"VIRTUAL_ENV", GROUP_OUTSIDE, 0, NULL},
	{"PYTHONPATH", GROUP_OUTSIDE, 0, NULL},
	{"PKG_CONFIG_PATH", GROUP_OUTSIDE, 0, NULL},
	{"PKG_CONFIG_LIBDIR", GROUP_OUTSIDE, 0, NULL},
	{"PKG_CONFIG_SYSROOT_DIR", GROUP_OUTSIDE, 0, NULL},
	{"NVDISASM", GROUP_OUTSIDE, VAR_IN_RECIPE, NULL},
	{"NVCC_PREPEND_FLAGS", GROUP_OUTSIDE, 0, NULL},
	{"NVCC_APPEND_FLAGS", GROUP_OUTSIDE, 0, NULL},
	{"NVCC_CCBIN", GROUP_OUTSIDE, VAR_TOOLKIT, NULL},
	/* Records hold a hash of these, in this order. */
	{"PTXAS_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"OCG_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"CUDAFE_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"NVVM_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"NVLINK_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"LLVMC_FLAGS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"CPATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"C_INCLUDE_PATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"CPLUS_INCLUDE_PATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"GCC_EXEC_PREFIX", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"COMPILER_PATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"LIBRARY_PATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"LD_RUN_PATH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"SOURCE_DATE_EPOCH", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"CCC_OVERRIDE_OPTIONS", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"GNUTARGET", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{"LDEMULATION", GROUP_OUTSIDE, VAR_IMPLICIT, NULL},
	{0},
};

const struct key_name key_names[KEY_COUNT] = {
	[KEY_FLAGS] = {"flags", ON_BOTH, AS_FLAGS, "More flags for nvcc."},
	[KEY_HOST_FLAGS] = {"host_flags", ON_BOTH, AS_WORDS, "More flags for the host compiler."},
	[KEY_TRY_FLAGS] = {"try_flags", ON_BOTH, AS_WORDS,
	 "Flags for the host compiler, each used only if it is accepted."},
	[KEY_STD] = {"std", ON_BOTH, AS_STANDARD,
	 "The standard of CUDA and C++ files alike, such as c++20."},
	[KEY_NEEDS] = {"needs", ON_BOTH, AS_WORDS, "Files or targets to make before the compile."},
	[KEY_ARCH] = {"arch", ON_BOTH, AS_NAMES, "The archs to build for, whatever ARCH says."},
	[KEY_MIN_ARCH] = {"min_arch", ON_BOTH, AS_NAMES,
	 "The oldest arch that the source can be built for."},
	[KEY_SPLIT] = {"split", ON_BOTH, AS_SWITCH, "1 turns on KERNELS_SPLIT for these sources."},
	[KEY_ENTRIES] = {"entries", ON_BOTH, AS_NAMES, "Kernels that the output must hold."},
	[KEY_MAX_REGS] = {"max_regs", ON_BOTH, AS_SIZE,
	 "A budget of registers. The build fails if a kernel exceeds a budget."},
	[KEY_MAX_STACK] = {"max_stack", ON_BOTH, AS_SIZE, "A budget of stack, in bytes."},
	[KEY_MAX_SHARED] = {"max_shared", ON_BOTH, AS_SIZE, "A budget of shared memory, in bytes."},
	[KEY_MAX_SPILLS] = {"max_spills", ON_BOTH, AS_SIZE, "A budget of spills."},
	[KEY_MAX_INSTRUCTIONS] = {"max_instructions", ON_BOTH, AS_SIZE,
	 "A budget of instructions."},
	[KEY_VARIANTS] = {"variants", ON_BOTH, AS_VARIANTS,
	 "Macros to build every combination of, as in TILE=16,32 T=float,half."},
	[KEY_OPTIONAL] = {"optional", ON_BOTH, AS_SWITCH,
	 "1 skips what does not compile, and a variant that exceeds a budget."},

	[KEY_NAME] = {"name", ON_SOURCE, AS_NAMES,
	 "The output's name. % stands for what the pattern's % matched."},
	[KEY_EACH_ARCH] = {"each_arch", ON_SOURCE, AS_SWITCH,
	 "1 makes KERNELS_PTX also write NAME.compute_NN.ptx for every arch."},
	[KEY_IF_PRESENT] = {"if_present", ON_SOURCE, AS_SWITCH, "1 allows the source not to exist."},

	[KEY_SOURCES] = {"sources", ON_BINARY, AS_WORDS,
	 "Its .cu, .c, .cc, .cpp, .cxx, .s, .S and .o files, or globs."},
	[KEY_LIBS] = {"libs", ON_BINARY, AS_NAMES,
	 "What to link: your own libraries, cublas, openmp, torch and the like."},
	[KEY_OPTIONAL_LIBS] = {"optional_libs", ON_BINARY, AS_NAMES,
	 "Libraries to link if they are found. Finding mpi defines HAVE_MPI."},
	[KEY_PACKAGES] = {"packages", ON_BINARY, AS_NAMES, "Libraries by their pkg-config names."},
	[KEY_LDFLAGS] = {"ldflags", ON_BINARY, AS_WORDS, "Flags for the link."},
	[KEY_CUDART] = {"cudart", ON_BINARY, AS_NAMES,
	 "How the CUDA runtime is linked: static (the default), shared or none."},
	[KEY_RDC] = {"rdc", ON_BINARY, AS_RDC,
	 "1 lets device code call functions in other files. open also leaves the link of an "
	 "archive's device code to its user."},
	[KEY_PUBLIC_FLAGS] = {"public_flags", ON_BINARY, AS_FLAGS,
	 "nvcc flags for a library and for everything that uses it."},
	[KEY_RPATH] = {"rpath", ON_BINARY, AS_WORDS,
	 "The folders where the loader looks for shared libraries, or none."},
	[KEY_EXPORTS] = {"exports", ON_BINARY, AS_NAMES,
	 "Symbols that must be defined. A .so exports these alone."},
	[KEY_VERIFY] = {"verify", ON_BINARY, AS_NAMES,
	 "A function to call after the link, to see that the .so loads."},
	[KEY_VERSION] = {"version", ON_BINARY, AS_NAMES, "A library's version, such as 1.2.0."},
	[KEY_HEADERS] = {"headers", ON_BINARY, AS_WORDS, "The headers to install with a library."},
	[KEY_INSTALL] = {"install", ON_BINARY, AS_SWITCH, "0 keeps it out of installs and wheels."},
	[KEY_WHOLE] = {"whole", ON_BINARY, AS_SWITCH,
	 "1 links all of an archive into whatever uses it."},
	[KEY_MAX_GLIBC] = {"max_glibc", ON_BINARY, AS_NAMES,
	 "The newest glibc that the linked file may need, such as 2.28."},
	[KEY_ABI3] = {"abi3", ON_BINARY, AS_NAMES,
	 "The oldest Python that a module serves with the stable ABI, such as 3.10."},
	[KEY_ARGS] = {"args", ON_BINARY, AS_WORDS, "A test's arguments."},
	[KEY_TIMEOUT] = {"timeout", ON_BINARY, AS_NAMES, "The seconds that a test may take."},
	[KEY_RUNNER] = {"runner", ON_BINARY, AS_WORDS, "KERNELS_RUNNER for one test."},
};

const struct term target_names[] = {
	{"kernels", "Build everything but the tests."},
	{"build/NAME.cubin", "Build one output, declared or not (also .ptx, .fatbin and .o)."},
	{"kernels-clean", "Remove what was built, and nothing else."},
	{"kernels-retry", "Try to compile skipped sources again."},
	{"kernels-why", "List what would be rebuilt, and why."},
	{"kernels-doctor", "Show the toolkit, driver and GPUs, and what is wrong with them."},
	{"kernels-test", "Build and run the tests of KERNELS_TEST."},
	{"kernels-time", "Time the tests' kernels, or KERNEL=GLOB, and rank the variants."},
	{"kernels-report", "Show registers, occupancy, sizes and compile times."},
	{"kernels-changes", "Show what the last build did to each kernel, or to KERNEL=GLOB."},
	{"kernels-sass", "Show the machine code of KERNEL=GLOB, beside its source."},
	{"kernels-ptx", "Show the PTX of KERNEL=GLOB, beside its source."},
	{"kernels-warnings", "Print the compilers' warnings again, without compiling."},
	{"kernels-usage", "Print how to use each library from C, Python, Rust and Haskell."},
	{"kernels-cargo", "Build, and print the lines that cargo reads."},
	{"kernels-python", "Build, and list the modules (kernels_mk.load runs this)."},
	{"kernels-wheel", "Build, and list the files of a wheel (pip runs this)."},
	{"kernels-sdist", "List the files of a source distribution."},
	{"kernels-outline", "Describe the Python package without building (pip runs this)."},
	{"kernels-compdb", "Write compile_commands.json for clangd."},
	{"kernels-install", "Build, and install under PREFIX."},
	{"kernels-uninstall", "Remove what kernels-install wrote."},
	{"kernels-help", "List the targets, variables and keys."},
	{0},
};

#define TERMS(...) (const struct term[]){__VA_ARGS__, {0}}
#define OPTIONS(...) (const struct option_name[]){__VA_ARGS__, {0}}
#define OPTION_JSON {"--json", NULL, "Print JSON."}
#define OPTION_KERNEL {"--kernel", "GLOB", \
	"Show only the kernels whose symbol or C++ name matches. It may be repeated."}
#define ARCH_SPELLINGS \
	"sm_90 means machine code, compute_90 means PTX, and 90 means both. It may be repeated."

const struct command_name command_names[] = {
	{"probe", "[--json]", "print the archs of the visible GPUs",
	 "Prints the archs of the visible GPUs. With none, says why and exits 1.",
	 NULL, OPTIONS(OPTION_JSON), NULL, NULL},

	{"inspect", "[OPTION]... FILE...",
	 "list a binary's cubins and PTX, and what each kernel uses",
	 "Shows the device code in each FILE, and the registers, stack and shared memory that each "
	 "kernel uses. FILE is a cubin, PTX, fatbin, object, library, program, wheel or folder. An "
	 "image is one piece of device code in it, such as the cubin for one arch. A ? stands for "
	 "a value that the file does not record.",
	 NULL, OPTIONS(
	 {"--list", NULL, "List the images without their kernels, which is quick."},
	 {"--arch", "ARCH", "Show only the images for ARCH. " ARCH_SPELLINGS},
	 OPTION_KERNEL,
	 {"--params", NULL, "Show the offset and size of each parameter, in bytes."},
	 {"--block", "N", "Work out occupancy for blocks of N threads. The default is the kernel's "
	  "launch bound, or else 256."},
	 {"--dynamic", "BYTES", "Work out occupancy with this much dynamic shared memory."},
	 {"--all", NULL, "Also show images that a program holds as data, and the relocatable code "
	  "that stays in a file after a device link."},
	 {"--json", NULL, "Print JSON, which kmk diff takes as a baseline."}),
	 "see the gemm kernels for sm_90 with blocks of 128 threads",
	 "kmk inspect build/libops.so --arch sm_90 --kernel 'gemm*' --block 128"},

	{"sass", "[OPTION]... FILE...", "show a kernel's machine code or PTX, or how it changed",
	 "Shows the machine code (SASS) of the kernels in each FILE, and counts their opcodes. It "
	 "needs NVIDIA's nvdisasm. Source lines are shown if FILE was built with -lineinfo or -G. "
	 "FILE is a binary, a wheel or a folder.",
	 NULL, OPTIONS(
	 OPTION_KERNEL,
	 {"--arch", "ARCH", "Show only the code for ARCH, such as 90. It may be repeated."},
	 {"--ptx", NULL, "Show the PTX instead, which needs no nvdisasm."},
	 {"--against", "OLD", "Show only what differs from the same kernel in the file OLD. "
	  "Addresses are ignored, and so are the numbers of registers unless nothing else differs."},
	 {"--exact", NULL, "With --against, never ignore the numbers of registers."},
	 {"--all", NULL, "Also show code that a program holds as data, and the relocatable code "
	  "that stays in a file after a device link."},
	 OPTION_JSON),
	 "see what an edit did to the kernel softmax",
	 "kmk sass build/libops.so --kernel softmax --against old/libops.so"},

	{"size", "[OPTION]... FILE...",
	 "show where a binary's bytes are, by arch, template and kernel",
	 "Shows how many bytes of device code each file, arch, archive member, template and kernel "
	 "takes, and how many go to kernels that a file holds more than once. STORED is the bytes "
	 "in the file, and UNPACKED is the bytes after decompression. FILE is a binary, a wheel or "
	 "a folder.",
	 NULL, OPTIONS(
	 {"--top", "N",
	  "Show the N largest rows of each table, or all of them for 0. The default is 10."},
	 {"--arch", "ARCH", "Count only the code for ARCH. " ARCH_SPELLINGS},
	 {"--all", NULL, "Also count device code that a program holds as data."},
	 {"--json", NULL, "Print JSON, which has every row."}),
	 "find the five templates that take the most room in a wheel",
	 "kmk size dist/*.whl --top 5"},

	{"symbols", "FILE [OPTION]...", "list or check host symbols and kernels",
	 "Lists the host functions and variables that FILE exports, and its kernels. FILE is a "
	 "binary, a wheel or a folder. If any checks are given, it makes those instead, and exits "
	 "with 1 unless all pass. A check may be repeated. NAME is the exact symbol, so a C++ name "
	 "must be given in its mangled form.",
	 NULL, OPTIONS(
	 {"--require", "NAME", "Check that the host code exports NAME."},
	 {"--entry", "NAME", "Check that NAME is a kernel, for every arch in FILE."},
	 {"--load", NULL,
	  "Check that the shared library loads. This runs its code, in a child process."},
	 {"--call", "NAME", "Load it, call int NAME(void), and print the result."},
	 OPTION_JSON),
	 "check a library before a release",
	 "kmk symbols build/libscan.so --require scan_run --entry scan_f32 --load"},

	{"runs-on", "FILE... [ARCH]... [OPTION]...", "tell which GPUs can run a binary",
	 "Tells whether the kernels in each FILE run on the GPUs of each ARCH, such as sm_86, 86 "
	 "or 8.6, and exits with 1 unless all do. FILE is a binary, a wheel or a folder. With no "
	 "ARCH, it asks about this machine's GPUs and driver. If there is no GPU either, it lists "
	 "every GPU that it knows, and exits with 0.",
	 TERMS(
	 {"native", "Every kernel has machine code for the GPU."},
	 {"jit", "Every kernel runs, but the driver must first compile or link some."},
	 {"link", "The code still needs a device link. That passes only for an object or an "
	  "archive."},
	 {"partial", "Some kernels do not run, and they are listed."},
	 {"no", "No kernel runs."},
	 {"unknown", "The GPU, the driver or the file is newer than this kmk."}),
	 OPTIONS(
	 {"--driver", "X.Y", "Assume this driver, given by its CUDA version, such as 12.4, or by "
	  "its release, such as 550.54."},
	 {"--all", NULL, "List every GPU that kmk knows, even if this machine has one."},
	 OPTION_JSON),
	 "ask about a T4 and an H100 with a driver for CUDA 12.4",
	 "kmk runs-on build/libops.so sm_75 sm_90 --driver 12.4"},

	{"diff", "OLD NEW [OPTION]...", "compare two builds, and fail on a regression",
	 "Shows how the kernels changed from OLD to NEW, and exits with 1 if any got worse. Each "
	 "side is a binary, a wheel, a folder, or a baseline that was saved from kmk inspect "
	 "--json. These changes fail:",
	 TERMS(
	 {"registers, stack, shared, spills", "A kernel uses more of it."},
	 {"instructions, code_size", "The same, but only if --tolerance names it."},
	 {"params", "Its parameters have other sizes or offsets."},
	 {"launch", "A launch that worked before may now fail."},
	 {"removed", "A kernel, an arch or a file is gone."}),
	 OPTIONS(
	 {"--tolerance", "[WHAT=]N[%]", "Allow this much growth in WHAT, or without WHAT in each "
	  "of registers, stack, shared and spills."},
	 {"--allow", "WHAT[,WHAT]...", "Show these changes, but do not fail on them."},
	 OPTION_JSON),
	 "save a baseline once and compare each later build with it",
	 "kmk inspect --json build > baseline.json\n"
	 "kmk diff baseline.json build --tolerance registers=5%"},

	{"time", "[OPTION]... -- COMMAND...", "run a program, and time its kernels on the GPU",
	 "Runs COMMAND unchanged, and shows the GPU's own time for each kernel and launch shape, in "
	 "all its processes. SPREAD is half the range of the middle half of the launches. It needs "
	 "NVIDIA's CUPTI library and a C compiler, and exits with 1 if COMMAND fails or launches "
	 "nothing.",
	 NULL, OPTIONS(
	 OPTION_KERNEL,
	 {"--json", NULL, "Print JSON. The output of COMMAND then goes to standard error."},
	 {"--", NULL, "End the options, as the first word of COMMAND also does."}),
	 "time the matrix products of a script",
	 "kmk time --kernel '*gemm*' -- python train.py --steps 100"},

	{"path", "[--json]", "print the path of kernels.mk",
	 "Prints the path of kernels.mk, as for `include $(shell kmk path)`.",
	 NULL, OPTIONS(OPTION_JSON), NULL, NULL},
	{0},
};
/* clang-format on */

const struct variable_name *variable_named(const char *name)
{
	static struct map rows;

	if (!rows.count)
		for (const struct variable_name *row = variable_names; row->name; row++)
			map_put(&rows, row->name, (void *)row);
	return map_get(&rows, name);
}

bool variable_is(const char *name, unsigned traits)
{
	const struct variable_name *row = variable_named(name);

	return row && row->traits & traits;
}

struct list variables_with(unsigned with, unsigned without)
{
	struct list names = {0};

	for (const struct variable_name *row = variable_names; row->name; row++)
		if ((row->traits & with) == with && !(row->traits & without))
			list_add(&names, row->name);
	return names;
}

enum key key_named(const char *name)
{
	enum key key = 0;

	while (key < KEY_COUNT && strcasecmp(name, key_names[key].name) != 0)
		key++;
	return key;
}
