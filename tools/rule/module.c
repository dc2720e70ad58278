/* A Python extension module. */
#include "graph/module.h"
#include "base/dynamic.h"
#include "base/file.h"
#include "base/hash.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "deps/python_package.h"
#include "rule/host_link.h"
#include "rule/kinds.h"
#include "rule/link.h"
#include "rule/module_check.h"

enum { MODULE_SYMBOLS_SHOWN = 20 };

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

static bool module_has_entry_point(const struct work *work)
{
	const char *entry = module_entry_point(work->job->binary);
	struct verdict verdict = {0};

	gate_exports(work->product, &(struct list){&entry, 1}, &verdict);
	return !verdict.failures.count;
}

static void module_check(struct work *work, struct verdict *verdict)
{
	const struct job *job = work->job;

	if (!module_has_entry_point(work)) {
		list_add(&verdict->failures,
		         format("it does not define %s, which Python calls to import it; give its "
		                "PyInit_ function, PYBIND11_MODULE or NB_MODULE the name %s",
		                module_entry_point(job->binary), module_base_name(job->name)));
		return;
	}
	binary_check(work, verdict);
	if (job->toolkit->cross)
		list_add(&verdict->unchecked, "it was not imported: it is for another processor");
	else if (!verdict->failures.count)
		gate_import(&(struct module_trial){python_of_build(), work->product, job->name,
		                                   module_imports(job->binary),
		                                   module_libraries(job->binary),
		                                   job->config->build},
		            verdict);
}

static uint64_t module_checks_key(const struct job *job)
{
	const char *identity = python_of_build()->identity;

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
