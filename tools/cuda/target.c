#include "cuda/target.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "image/archive.h"
#include "image/elf.h"

static const struct target_cpu {
	const char *name, *spellings;
	unsigned machine; /* as in an ELF header */
} target_cpus[] = {
	{"x86_64", "x86_64 amd64", EM_X86_64},
	{"aarch64", "aarch64 arm64", EM_AARCH64},
	{"powerpc64le", "powerpc64le ppc64le", EM_PPC64},
	{"riscv64", "riscv64 riscv64gc", EM_RISCV},
};

static const struct target_cpu *known_cpu(const char *triple)
{
	const char *first = copy_span(triple, strcspn(triple, "-"));

	for (size_t i = 0; i < COUNT_OF(target_cpus); i++)
		if (one_of(first, target_cpus[i].spellings))
			return &target_cpus[i];
	return NULL;
}

const char *target_cpu(const char *triple)
{
	const struct target_cpu *cpu = known_cpu(triple);

	return cpu ? cpu->name : copy_span(triple, strcspn(triple, "-"));
}

bool target_is_foreign(const char *triple)
{
	struct utsname system;

	return uname(&system) == 0 && !equal(target_cpu(system.machine), target_cpu(triple));
}

/* Ends the walk of an archive at its first object. */
static const char *target_read_machine(struct span name, struct span content, void *machine)
{
	struct elf elf;

	(void)name;
	if (elf_open(content, &elf))
		return NULL;
	*(unsigned *)machine = elf.header.e_machine;
	return "found";
}

bool target_can_link(const struct toolkit *toolkit, const char *path)
{
	const struct target_cpu *cpu = known_cpu(toolkit->target);
	struct mapping mapping;
	unsigned machine = EM_NONE;

	if (!cpu || !mapping_open(path, &mapping))
		return true;

	struct span bytes = {mapping.data, mapping.size};
	if (bytes.size >= strlen(ARCHIVE_MAGIC) &&
	    memcmp(bytes.data, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC)) == 0)
		archive_walk(bytes, target_read_machine, &machine);
	else
		target_read_machine(bytes, bytes, &machine);
	mapping_close(&mapping);
	return machine == EM_NONE || machine == cpu->machine;
}

const char *target_folder_instead(const struct toolkit *toolkit)
{
	struct list headers = {0};

	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (file_exists(path_join(toolkit->include_folders.items[i], "cuda_runtime.h")))
			return NULL;
	/* Sorted, so sbsa-linux, which is for Arm servers, comes before x86_64-linux. */
	glob_expand(path_join(path_folder(toolkit->bin), "targets/*/include/cuda_runtime.h"), NULL,
	            &headers, NULL);
	return headers.count ? path_base(path_folder(path_folder(headers.items[0]))) : NULL;
}

/* Many makefiles have a TARGET of their own, so it counts only beside a variable of cargo's. */
/* From the first core's entry, as x86, Arm and POWER write it. Speeds and microcode stay out. */
static uint64_t processor_hash(void)
{
	static const char fields[] = "|vendor_id|cpu family|model|cache size|flags|"
				     "CPU implementer|CPU variant|CPU part|Features|cpu|";
	char text[8192] = "", *rest = text;
	int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	uint64_t hash = 0;

	if (fd < 0)
		return 1;
	if (read(fd, text, sizeof(text) - 1) > 0)
		for (const char *line; (line = next_line(&rest)) && *line;)
			if (strstr(fields, concat("|", trimmed(copy_span(line, strcspn(line, ":"))),
			                          "|", NULL)))
				hash = hash_text(hash, line);
	close(fd);
	return hash | 1;
}

uint64_t hash_if_native(uint64_t hash, const char *text)
{
	static uint64_t processor;

	for (const char *at = text; (at = strstr(at, "=native")); at++) {
		const char *flag = memrchr(text, '-', (size_t)(at - text));

		if (flag && starts_with_any(flag, NATIVE_FLAGS)) {
			processor = processor ? processor : processor_hash();
			return hash_number(hash, processor);
		}
	}
	return hash;
}

static const char *cargo_target(const struct variables *variables)
{
	return getenv("CARGO_CFG_TARGET_ARCH") ? variable_value(variables, "TARGET") : NULL;
}

/* The names that may stand for `name`, by rank, as CXX_TRIPLE for CXX. */
static struct list cargo_names_for(const char *name, const struct variables *variables)
{
	const char *triple = cargo_target(variables), *host = variable_value(variables, "HOST");
	struct list names = {0};

	if (triple)
		list_add_all(
			&names, concat(name, "_", triple, NULL),
			concat(name, "_", replaced(replaced(triple, "-", "_"), ".", "_"), NULL),
			concat((host ? equal(host, triple) : !target_is_foreign(triple))
		                       ? "HOST_"
		                       : "TARGET_",
		               name, NULL),
			NULL);
	return names;
}

const char *cargo_name_in_use(const char *name, const struct variables *variables)
{
	struct list names = cargo_names_for(name, variables);

	for (size_t i = 0; i < names.count; i++)
		if (variable_value(variables, names.items[i]))
			return names.items[i];
	return name;
}

struct list cargo_flags_for(const char *name, const struct variables *variables)
{
	struct list names = cargo_names_for(name, variables), flags = {0};
	const char *quoting = getenv("CC_SHELL_ESCAPED_FLAGS");

	for (size_t i = names.count; i--;) {
		const char *value = variable_value(variables, names.items[i])
		                            ? variable_value(variables, names.items[i])
		                            : "";
		struct list words = list_split(value, BLANKS);

		if (quoting && *quoting && !one_of(quoting, "0 false no"))
			words_split(value, &flags);
		else
			list_extend(&flags, &words);
	}
	return flags;
}

/* The caches that take both rustc and a C++ compiler. */
#define RUSTC_CACHES "sccache cachepot buildcache kache"

struct cargo_compiler cargo_compiler(const struct variables *variables)
{
	const char *triple = cargo_target(variables), *name = cargo_name_in_use("CXX", variables);
	const char *for_rustc = getenv("RUSTC_WRAPPER"),
		   *custom = getenv("CC_KNOWN_WRAPPER_CUSTOM");
	/* NVCC_CCBIN says more of nvcc's wishes than a plain CXX does. */
	const char *value = equal(name, "CXX") && variable_value(variables, "NVCC_CCBIN")
	                            ? NULL
	                            : variable_value(variables, name);
	struct list words =
		list_split(value ? value : "", value && is_program(value) ? "" : BLANKS);
	struct cargo_compiler compiler = {0};
	size_t at = 0;

	if (!triple)
		return compiler;
	if (for_rustc && one_of(path_stem(for_rustc), RUSTC_CACHES))
		compiler.launcher = for_rustc;
	/* A launcher also stands before nvcc, which the others cannot run. */
	if (words.count > 1 && one_of(path_stem(words.items[0]), "ccache " RUSTC_CACHES))
		compiler.launcher = words.items[at++];
	else if (words.count > 1)
		at += one_of(path_stem(words.items[0]), concat("distcc icecc ", custom, NULL));
	if (words.count)
		compiler.program = words.items[at++];
	else if (target_is_foreign(triple))
		compiler.program = find_program(concat(target_cpu(triple), "-linux-gnu-g++", NULL),
		                                variable_value(variables, "PATH"));
	while (at < words.count)
		list_add(&compiler.arguments, words.items[at++]);
	return compiler;
}

const char *target_warning(const struct toolkit *toolkit, const struct variables *variables)
{
	if (!variable_value(variables, "CUDA_TARGET_ROOT") || toolkit->cross ||
	    cargo_target(variables))
		return NULL;
	return format("CUDA_TARGET_ROOT is not used, since the host compiler %s builds for this "
	              "machine; to cross-compile, set CUDAHOSTCXX too",
	              toolkit->host);
}

const char *target_problem(const struct toolkit *toolkit, const struct variables *variables)
{
	const char *triple = cargo_target(variables),
		   *root = variable_value(variables, "CUDA_TARGET_ROOT");

	if (triple && (!strstr(triple, "-linux") || strstr(triple, "-android")))
		return format("cargo builds for %s, and kernels.mk only for Linux\n"
		              "  set KERNELS_SKIP=1 to build the crate without its kernels",
		              triple);
	if (triple && !equal(target_cpu(triple), target_cpu(toolkit->target)))
		return format("cargo builds for %s, and the host compiler %s for %s\n"
		              "  name a compiler for %s in CXX_%s or CUDAHOSTCXX",
		              triple, toolkit->host, toolkit->target, target_cpu(triple),
		              replaced(triple, "-", "_"));
	if (root && toolkit->cross && !is_folder(root))
		return format("CUDA_TARGET_ROOT is '%s', which is not a folder; point it at the "
		              "CUDA libraries for %s",
		              root, target_cpu(toolkit->target));
	return NULL;
}
