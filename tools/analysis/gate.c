#include "analysis/gate.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/symbol_check.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "image/elf.h"

#if defined(__x86_64__)
#define GATE_OWN_CPU EM_X86_64
#elif defined(__aarch64__)
#define GATE_OWN_CPU EM_AARCH64
#else
#define GATE_OWN_CPU EM_NONE
#endif

enum { GATE_CALL_SECONDS = 30 };

struct gate_request {
	const char *path, *function;
	struct list first, loader;
};

bool gate_archs(const char *path, struct archs *archs)
{
	struct input input;
	bool any = !input_open(path, SCOPE_LOADABLE, &input) && input.count;

	input_drop_runtime(&input);
	for (size_t i = 0; any && i < input.count; i++)
		if (input.images[i].kind <= IMAGE_PTX)
			archs_add(archs, image_arch(&input.images[i]));
	input_close(&input);
	return any;
}

char *gate_unresolved(const char *path)
{
	struct input input;
	char *problem = NULL;
	bool opened = !input_open(path, SCOPE_FINAL, &input);

	/* Only PTX is read: ptxas refuses such a call when it makes machine code. */
	input_keep_kind(&input, IMAGE_PTX);
	bool read = opened && !input_read(&input);
	for (size_t i = 0; read && i < input.count && !problem; i++)
		if (input.images[i].unresolved)
			problem = format(
				"its PTX calls %s, which it does not define, so the driver "
				"will refuse it; define the function in this source or in a "
				"header, or add -rdc=true to its flags if it is linked later",
				demangled(input.images[i].unresolved));
	input_close(&input);
	return problem;
}

void gate_entries(const char *path, const struct list *entries, struct verdict *verdict)
{
	struct input input;

	if (!entries->count)
		return;
	const char *problem = input_load(path, &input);
	if (problem)
		list_add(&verdict->failures, format("its kernels cannot be read: %s", problem));
	for (size_t i = 0; i < entries->count && !problem; i++)
		names_check_kernel(&input, entries->items[i], verdict);
	input_close(&input);
}

void gate_exports(const char *path, const struct list *names, struct verdict *verdict)
{
	struct host_symbols symbols = {0};
	struct input input;

	if (!names->count)
		return;
	const char *problem = input_open(path, SCOPE_FINAL, &input);
	if (problem || (problem = names_read_symbols(&input, &symbols)))
		list_add(&verdict->failures, format("its symbols cannot be read: %s", problem));
	for (size_t i = 0; i < names->count && !problem; i++)
		export_check(&symbols, names->items[i], verdict);
	free(symbols.items);
	input_close(&input);
}

/* Reports each step as it is passed, since the library may end the process at any of them. */
static int gate_child(int report, const void *context)
{
	const struct gate_request *request = context;

	if (request->loader.count) {
		struct list argv = {0};

		list_extend(&argv, &request->loader);
		list_add_all(&argv, format("%d", dup(report)), request->function, NULL);
		list_extend(&argv, &request->first);
		list_add(&argv, request->path);
		list_add(&argv, NULL);
		execv(argv.items[0], (char *const *)argv.items);
		return 127;
	}
	for (size_t i = 0; i < request->first.count; i++)
		dlopen(request->first.items[i], RTLD_NOW | RTLD_LOCAL);

	void *library = dlopen(request->path, RTLD_NOW | RTLD_LOCAL);

	if (!library) {
		dprintf(report, "refused %s", dlerror());
		return 0;
	}
	dprintf(report, "loaded ");
	if (!request->function)
		return 0;
	int (*function)(void) = (int (*)(void))dynamic_find(library, request->function);
	if (function)
		dprintf(report, "returned %d", function());
	else
		dprintf(report, "missing");
	return 0;
}

static void gate_explain_refusal(const char *refusal, const struct gate_request *request,
                                 struct verdict *verdict)
{
	const char *own = after_prefix(refusal, concat(request->path, ": ", NULL));

	if (starts_with(refusal, "libcuda.so.1: cannot open"))
		list_add(
			&verdict->unchecked,
			format("%s%s: it needs libcuda.so.1, and this machine has no NVIDIA driver",
		               request->function ? request->function : "it",
		               request->function ? " was not called" : " was not loaded"));
	else
		list_add(&verdict->failures,
		         format("it does not load: %s; link the library that it lacks, or put that "
		                "on LD_LIBRARY_PATH",
		                own ? own : refusal));
}

/* The loader takes a library for another CPU to be missing, and says so. */
static bool gate_is_for_this_cpu(const char *path, const char *function, struct verdict *verdict)
{
	struct mapping mapping;
	struct elf elf;
	bool foreign = mapping_open(path, &mapping) &&
	               !elf_open((struct span){mapping.data, mapping.size}, &elf) &&
	               GATE_OWN_CPU != EM_NONE && elf.header.e_machine != GATE_OWN_CPU;

	if (foreign)
		list_add(&verdict->unchecked,
		         format("%s was not %s: the library is for %s, and this machine is %s; "
		                "check it on such a machine",
		                function ? function : "it", function ? "called" : "loaded",
		                elf_cpu_name(elf.header.e_machine), elf_cpu_name(GATE_OWN_CPU)));
	mapping_close(&mapping);
	return !foreign;
}

static bool gate_load_after(struct list first, struct list loader, const char *path,
                            const char *function, int *result, struct verdict *verdict)
{
	/* dlopen searches for a name without a slash. */
	struct gate_request request = {path_absolute(path), function, first, loader};
	struct outcome outcome;

	if (!gate_is_for_this_cpu(path, function, verdict))
		return false;
	process_call(gate_child, &request, GATE_CALL_SECONDS * 1000, &outcome);
	const char *report = buffer_text(&outcome.output), *rest = after_prefix(report, "loaded ");
	const char *step = rest && function ? concat("calling ", function, NULL) : "loading it";
	const char *returned = rest ? after_prefix(rest, "returned ") : NULL;

	if (returned)
		*result = (int)strtol(returned, NULL, 10);
	if (returned || (rest && !function))
		return true;
	if (starts_with(report, "refused "))
		gate_explain_refusal(after_prefix(report, "refused "), &request, verdict);
	else if (rest && equal(rest, "missing"))
		list_add(&verdict->failures, format("it exports no function %s", function));
	else if (outcome.timed_out)
		list_add(&verdict->failures,
		         format("%s did not finish in %d seconds; look for what it waits on", step,
		                GATE_CALL_SECONDS));
	else if (outcome.signal)
		list_add(&verdict->failures, format("%s crashed (%s); run it under a debugger",
		                                    step, strsignal(outcome.signal)));
	else
		list_add(&verdict->failures,
		         format("%s ended the process with status %d; it must return", step,
		                outcome.status));
	return false;
}

bool gate_load(const char *path, const char *function, int *result, struct verdict *verdict)
{
	return gate_load_after((struct list){0}, (struct list){0}, path, function, result, verdict);
}

void gate_call(const char *path, const char *function, const struct list *first,
               const struct list *loader, struct verdict *verdict)
{
	size_t failures = verdict->failures.count;
	int result;

	/* This much can be known without a driver. */
	gate_exports(path, &(struct list){&function, 1}, verdict);
	if (verdict->failures.count == failures)
		gate_load_after(*first, *loader, path, function, &result, verdict);
}

char *gate_load_problem(const struct archs *archs, int toolkit, int gpu, int driver)
{
	bool has_cubin = false, has_ptx = false;

	for (size_t i = 0; i < archs->count; i++) {
		struct arch arch = archs->items[i], ptx = {arch.number, arch.suffix, false, true};

		has_cubin |= arch.real && (!gpu || code_runs_on(arch, gpu));
		has_ptx |= arch.ptx && (!gpu || code_runs_on(ptx, gpu));
	}
	if (archs->count && !has_cubin && !has_ptx) {
		struct list names = archs_names(archs);

		return format(
			"it holds %s, and this machine's GPU is sm_%d; add sm_%d to the archs",
			list_join(&names, ", "), gpu, gpu);
	}
	if (!archs->count || !driver)
		return NULL;
	if (driver / 1000 < toolkit / 1000)
		return format("it was built with CUDA %s, and the driver supports only CUDA %s; "
		              "update the driver, or build with CUDA %d",
		              cuda_version_name(toolkit), cuda_version_name(driver), driver / 1000);
	/* 12.5 and 12.6 write the same PTX. */
	if (!has_cubin && driver < (toolkit == 12060 ? 12050 : toolkit))
		return format(
			"its PTX is from CUDA %s, and the driver compiles PTX only up to CUDA %s; "
			"build machine code for the GPU, update the driver, or use an older "
			"toolkit",
			cuda_version_name(toolkit), cuda_version_name(driver));
	return NULL;
}

enum { GLIBC_SYMBOLS_SHOWN = 12, GLIBC_WITH_RELR = 36 };

/* The newest versions that each manylinux allows. The compiler's libraries go with a glibc. */
static const struct manylinux {
	int glibc, glibc_on_arm; /* the minor number from which it holds */
	const char *versions;
} manylinuxes[] = {
	{0, 0, "GLIBCXX_3.4.8 CXXABI_1.3.1 GCC_4.2.0"},
	{12, 12, "GLIBCXX_3.4.13 CXXABI_1.3.3 GCC_4.3.0"},
	{17, 17, "GLIBCXX_3.4.19 CXXABI_1.3.7 GCC_4.8.0"},
	{24, 24, "GLIBCXX_3.4.22 CXXABI_1.3.10 GCC_4.8.0"},
	{27, 26, "GLIBCXX_3.4.24 CXXABI_1.3.11 GCC_7.0.0"},
	{31, 31, "GLIBCXX_3.4.28 CXXABI_1.3.12 GCC_7.0.0"},
	{34, 34, "GLIBCXX_3.4.29 CXXABI_1.3.13 GCC_11.0"},
	{35, 35, "GLIBCXX_3.4.30 CXXABI_1.3.13 GCC_12.0.0"},
	{39, 39, "GLIBCXX_3.4.33 CXXABI_1.3.15 GCC_14.0.0"},
};

static struct list glibc_limits(int minor, bool arm)
{
	size_t last = COUNT_OF(manylinuxes) - 1;

	while (last && minor < (arm ? manylinuxes[last].glibc_on_arm : manylinuxes[last].glibc))
		last--;
	return list_split(format("GLIBC_2.%d %s", minor, manylinuxes[last].versions), " ");
}

static bool glibc_is_too_new(const char *version, int minor, const struct list *limits)
{
	if (equal(version, "GLIBC_ABI_DT_RELR"))
		return minor < GLIBC_WITH_RELR;
	for (size_t i = 0; i < limits->count; i++) {
		const char *limit = limits->items[i];
		size_t family = strcspn(limit, "_") + 1;

		if (strncmp(version, limit, family) == 0 && isdigit((unsigned char)version[family]))
			return strverscmp(version, limit) > 0;
	}
	/* Such as GLIBC_PRIVATE, which no other release promises to keep. */
	return starts_with(version, "GLIBC_");
}

static char *glibc_failure(struct list *symbols, int minor, bool of_glibc)
{
	list_sort(symbols);

	size_t more =
		symbols->count > GLIBC_SYMBOLS_SHOWN ? symbols->count - GLIBC_SYMBOLS_SHOWN : 0;
	symbols->count -= more;
	return format("it needs a newer %s than .max_glibc = 2.%d allows, for %s%s; build on an "
	              "older system, such as a manylinux image, %sor raise the limit",
	              of_glibc ? "glibc" : "libstdc++ or libgcc", minor, list_join(symbols, ", "),
	              more ? format(" and %zu more", more) : "",
	              of_glibc ? "" : "link with -static-libstdc++ -static-libgcc, ");
}

static void glibc_check(const struct linkage *linkage, int minor, bool arm, struct verdict *verdict)
{
	struct list limits = glibc_limits(minor, arm), of_glibc = {0}, of_compiler = {0};

	for (size_t i = 0; i < linkage->count; i++) {
		const struct import *import = &linkage->imports[i];

		if (import->version && glibc_is_too_new(import->version, minor, &limits))
			list_add(starts_with(import->version, "GLIBC_") ? &of_glibc : &of_compiler,
			         import->name ? concat(import->name, "@", import->version, NULL)
			                      : import->version);
	}
	if (of_glibc.count)
		list_add(&verdict->failures, glibc_failure(&of_glibc, minor, true));
	if (of_compiler.count)
		list_add(&verdict->failures, glibc_failure(&of_compiler, minor, false));
}

void gate_glibc(const char *path, int minor, struct verdict *verdict)
{
	struct mapping mapping;
	struct linkage linkage;

	if (!mapping_open(path, &mapping)) {
		list_add(&verdict->failures, format("it cannot be read: %s", strerror(errno)));
		return;
	}

	struct span file = {mapping.data, mapping.size};
	const char *problem = linkage_read(file, &linkage);
	if (problem)
		list_add(&verdict->failures, format("its symbols cannot be read: %s", problem));
	else
		glibc_check(&linkage, minor,
		            span_u16(file, offsetof(Elf64_Ehdr, e_machine)) == EM_AARCH64, verdict);
	free(linkage.imports);
	mapping_close(&mapping);
}
