/* A Python extension module. */
#include <stdlib.h>

#include "analysis/gate.h"
#include "base/asset.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "deps/kinds.h"
#include "deps/python.h"
#include "graph/module.h"
#include "image/elf.h"
#include "rule/kinds.h"
#include "rule/link.h"

struct module_trial {
	const struct python *python;
	const char *path, *name;
	struct list imports; /* packages to import first */
	/* Their libraries, which load much faster, and so are tried in their place first. */
	struct list libraries;
	const char *library_folder; /* where the build's own shared libraries are */
};

#define TRIAL_MARK "kmk-import "

ASSET(module_script, "python_import.py");

/* Signs that the machine is at fault, and not the module. */
static const char *const module_excuses[] = {"No module named", "libcuda.so.1: cannot open",
                                             "libnvidia-ml.so.1: cannot open",
                                             "ASan runtime does not come first", NULL};

static void module_cross_off(const char *library, struct map *wanted)
{
	struct mapping mapping;
	struct elf elf;
	struct elf_symbols symbols = {0};

	if (!mapping_open(library, &mapping))
		return;
	if (elf_open((struct span){mapping.data, mapping.size}, &elf) ||
	    elf_symbols(&elf, SHT_DYNSYM, &symbols))
		symbols.count = 0;
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol(&symbols, i);
		bool *found = map_get(wanted, symbol.name);

		if (found && symbol.entry.st_shndx != SHN_UNDEF)
			*found = true;
	}
	mapping_close(&mapping);
}

/* A symbol that has a version got it from the library that defines it. */
static struct list module_wanted(const char *path)
{
	struct list names = {0};
	struct linkage linkage = {0};
	struct mapping mapping;

	if (!mapping_open(path, &mapping))
		return names;
	linkage_read((struct span){mapping.data, mapping.size}, &linkage);
	for (size_t i = 0; i < linkage.count; i++) {
		const struct import *import = &linkage.imports[i];

		if (!import->version && !import->weak && !starts_with(import->name, "Py") &&
		    !starts_with(import->name, "_Py"))
			list_add(&names, copy_text(import->name));
	}
	free(linkage.imports);
	mapping_close(&mapping);
	return names;
}

/*
 * The symbols that the module needs and that neither Python nor one of `libraries` will supply.
 * Files among those that are not shared libraries are passed over.
 */
static struct list module_unresolved(const char *path, const struct list *libraries)
{
	struct list names = module_wanted(path), unresolved = {0};
	bool *found = allocate(names.count + 1);
	struct map wanted = {0};

	for (size_t i = 0; i < names.count; i++)
		map_put(&wanted, names.items[i], &found[i]);
	for (size_t i = 0; names.count && i < libraries->count; i++)
		module_cross_off(libraries->items[i], &wanted);
	for (size_t i = 0; i < names.count; i++)
		if (!found[i])
			list_add(&unresolved, names.items[i]);
	list_sort(&unresolved);
	return unresolved;
}

static bool module_is_excused(const char *output)
{
	for (const char *const *excuse = module_excuses; *excuse; excuse++)
		if (strstr(output, *excuse))
			return true;
	return false;
}

/* Why the import did not pass: the exception, or else the last words of the process. */
static const char *module_complaint(const char *told, const struct outcome *outcome)
{
	struct list lines = list_split(outcome->output.data ? outcome->output.data : "", "\n");

	if (told)
		return trimmed(told + strcspn(told, " "));
	return format("Python %s%s%s",
	              outcome->signal ? format("crashed (%s)", strsignal(outcome->signal))
	                              : format("ended with status %d", outcome->status),
	              lines.count ? ": " : "", list_join(&lines, "\n  "));
}

/* `first` are packages to import, or libraries to load, before it. Returns what the script told. */
static const char *module_try(const struct module_trial *trial, const struct list *first,
                              struct outcome *outcome)
{
	const char *searched = getenv("LD_LIBRARY_PATH");
	struct list argv = {0}, environment = {0}, folders = {0};

	list_extend(&argv, &trial->python->command);
	list_add_all(&argv, "-c", module_script, trial->name, path_absolute(trial->path), NULL);
	list_extend(&argv, first);
	list_extend(&environment, &trial->python->environment);
	/* An editable install that the module imports must not start another build. */
	list_add(&environment, "KMK_BUILDING=1");
	/* The file is not yet in the folder that its run path starts from. */
	list_add(&folders, trial->library_folder);
	for (size_t i = 0; i < trial->libraries.count; i++)
		list_add_new(&folders, path_folder(trial->libraries.items[i]));
	if (searched && *searched)
		list_add(&folders, searched);
	list_add(&environment, concat("LD_LIBRARY_PATH=", list_join(&folders, ":"), NULL));
	process_run(&argv, &environment, outcome);

	const char *mark = strstr(buffer_text(&outcome->output), "\n" TRIAL_MARK);
	return mark ? mark + strlen("\n" TRIAL_MARK) : NULL;
}

/* Imports it in a child. What the machine lacks, such as a driver, makes it unchecked. */
static void gate_import(const struct module_trial *trial, struct verdict *verdict)
{
	const char *path = path_absolute(trial->path), *told = NULL;
	struct outcome outcome;

	if (trial->libraries.count)
		told = module_try(trial, &trial->libraries, &outcome);
	if (!told || !starts_with(told, "passed"))
		told = module_try(trial, &trial->imports, &outcome);
	if (told && starts_with(told, "passed"))
		return;

	const char *complaint =
		replaced(module_complaint(told, &outcome), concat(path, ": ", NULL), "");
	if ((told && starts_with(told, "unready")) || module_is_excused(complaint))
		list_add(&verdict->unchecked, format("it was not imported: %s", complaint));
	else
		list_add(&verdict->failures, format("it cannot be imported: %s; correct its code, "
		                                    "or what it is linked with",
		                                    complaint));
}

enum { MODULE_SYMBOLS_SHOWN = 20, FIRST_WITH_EXPORT_HOOK = 15 /* PEP 793 */ };

/* Without -z defs, as the interpreter supplies Python's symbols. module_run checks the others. */
static struct command module_command(const struct job *job)
{
	struct list flags = list_split("-shared", " ");

	return host_link_command(job, &flags);
}

/* A linker that lists no files, as before binutils 2.35, leaves the question to the import. */
static struct list module_undefined(const struct work *work)
{
	const char *text = file_text(depfile_path(work->job));
	struct list read = depfile_parse(text ? text : "", WRITTEN_BY_LINKER);

	return read.count ? module_unresolved(work->product, &read) : read;
}

static enum result module_run(struct work *work)
{
	enum result result = host_link_run(work);
	struct list undefined = result == RESULT_MADE ? module_undefined(work) : (struct list){0};

	if (!undefined.count)
		return result;
	for (size_t i = 0; i < undefined.count && i < MODULE_SYMBOLS_SHOWN; i++)
		buffer_printf(&work->log, "error: undefined symbol: %s\n",
		              demangled(undefined.items[i]));
	if (undefined.count > MODULE_SYMBOLS_SHOWN)
		buffer_printf(&work->log, "and %zu more\n", undefined.count - MODULE_SYMBOLS_SHOWN);
	link_explain(work);
	return RESULT_REJECTED;
}

static bool module_defines(const struct work *work, const char *prefix)
{
	const char *entry = concat(prefix, module_base_name(work->job->name), NULL);
	struct verdict verdict = {0};

	gate_exports(work->product, &(struct list){&entry, 1}, &verdict);
	return !verdict.failures.count;
}

/* What keeps Python from finding the module's entry point, or NULL. */
static const char *module_entry_problem(const struct work *work)
{
	const struct binary *binary = work->job->binary;
	const char *name = module_base_name(binary->name);
	int oldest = binary->deps.abi3 ? binary->deps.abi3
	                               : python_of_build(work->job->config->request)->minor;

	if (module_defines(work, "PyInit_"))
		return NULL;
	if (!module_defines(work, "PyModExport_"))
		return format(
			"it does not define PyInit_%s, which Python calls to import it; give its "
			"PyInit_ function, PYBIND11_MODULE or NB_MODULE the name %s",
			name, module_base_name(binary->subject));
	return oldest >= FIRST_WITH_EXPORT_HOOK
	               ? NULL
	               : format("it defines only PyModExport_%s, which Python 3.%d does not look "
	                        "for; define PyInit_%s too, or build for 3.%d or later",
	                        name, oldest, name, FIRST_WITH_EXPORT_HOOK);
}

static void module_check(struct work *work, struct verdict *verdict)
{
	const struct job *job = work->job;
	const char *problem = module_entry_problem(work);

	if (problem) {
		list_add(&verdict->failures, problem);
		return;
	}
	binary_check(work, verdict);
	if (job->toolkit->cross)
		list_add(&verdict->unchecked, "it was not imported: it is for another processor");
	else if (!verdict->failures.count)
		gate_import(&(struct module_trial){python_of_build(work->job->config->request),
		                                   work->product, job->name,
		                                   module_imports(job->binary),
		                                   module_libraries(job->binary),
		                                   job->config->build},
		            verdict);
}

static uint64_t module_checks_key(const struct job *job)
{
	const char *identity = python_of_build(job->config->request)->identity;

	return hash_text(binary_checks_key(job), identity ? identity : "");
}

const struct rule module_rule = {
	.name = "python",
	.verb = "MODULE",
	.variable = "KERNELS_PYTHON",
	.extension = ".so",
	.binary = true,
	.module = true,
	.command = module_command,
	.key = link_key,
	.run = module_run,
	.check = module_check,
	.checks_key = module_checks_key,
};
