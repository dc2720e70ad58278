#include "graph/module.h"

#include <ctype.h>
#include <string.h>

#include "cuda/target.h"
#include "deps/kinds.h"

/* Python spells the entry point of a name beyond ASCII in Punycode, which no C code expects. */
static bool module_name_is_valid(const char *name)
{
	char last = '.';

	for (const char *c = name; *c; last = *c++)
		if (*c != '_' && !isalpha((unsigned char)*c) &&
		    (last == '.' || (*c != '.' && !isdigit((unsigned char)*c))))
			return false;
	return last != '.';
}

static void module_check_abi3(struct plan *plan, const struct binary *binary)
{
	const struct python *python = python_of_build(plan->config.request);

	if (python->free_threaded)
		notice(&plan->notices.errors,
		       "%s.abi3 is set, and PYTHON is free-threaded, which has no stable ABI; name "
		       "another Python, or remove it",
		       binary->name);
	else if (!python->problem && binary->deps.abi3 > python->minor)
		notice(&plan->notices.errors,
		       "%s.abi3 is 3.%d, and PYTHON is only 3.%d; name a newer Python, or lower it",
		       binary->name, binary->deps.abi3, python->minor);
}

/* pkg._C-75 becomes pkg._C_75, and so does the name of the entry point in its sources. */
static void module_name_variant(struct binary *binary)
{
	struct list hooks = list_split("PyInit_ PyModExport_", " ");
	char *suffix = copy_text(binary->variant.suffix);

	for (char *c = suffix; *c; c++)
		*c = isalnum((unsigned char)*c) ? *c : '_';
	binary->name = concat(binary->subject, suffix, NULL);
	for (size_t i = 0; *suffix && i < hooks.count; i++) {
		const char *hook = concat(hooks.items[i], module_base_name(binary->subject), NULL);

		flags_add(&binary->deps.flags, "-D", concat(hook, "=", hook, suffix, NULL));
	}
}

void module_open(struct plan *plan, struct binary *binary, const struct layers *layers)
{
	const bool *forms = binary->declaration->forms;
	struct list *errors = &plan->notices.errors;
	struct deps *deps = &binary->deps;

	deps->abi3 = setting_release(layers, KEY_ABI3, "3.10");
	if (deps->abi3 && !forms[JOB_MODULE])
		notice(errors,
		       "%s.abi3 is for a Python module; add %s to KERNELS_PYTHON, or remove it",
		       binary->name, binary->name);
	if (!forms[JOB_MODULE])
		return;
	module_name_variant(binary);
	if (!module_name_is_valid(binary->subject))
		notice(errors,
		       "'%s' is not a name that Python can import; in KERNELS_PYTHON write ASCII "
		       "identifiers with dots between, as pkg._C",
		       binary->subject);
	if (forms[JOB_SHARED] || forms[JOB_STATIC])
		notice(errors, "%s is both a Python module and a library; give each its own name",
		       binary->name);
	if (binary->checks.exports.count) {
		/* It fits PyInit_NAME and PyModExport_NAME. The variants share the setting's list.
		 */
		struct list own =
			list_split(concat("Py[IM]*t_", module_base_name(binary->name), NULL), " ");

		list_extend(&own, &binary->checks.exports);
		binary->checks.exports = own;
	}
	if (deps->abi3)
		module_check_abi3(plan, binary);
	deps->module = binary->name;
	deps->toolkit = &plan->toolkit;

	const char *problem = plan->skip_all ? python_of_build(plan->config.request)->problem
	                                     : deps_add_python(deps);
	if (problem)
		notice(errors, "%s", problem);
}

/* In .cpython-312-x86_64-linux-gnu.so, the CPU must be the one that the module is built for. */
static const char *module_suffix(struct request *request, const struct toolkit *toolkit)
{
	const char *suffix =
		python_of_build(request)->suffix ? python_of_build(request)->suffix : ".so";
	const char *system = strstr(suffix, "-linux"), *cpu = system;

	if (!toolkit->cross || !system)
		return suffix;
	while (cpu > suffix && cpu[-1] != '-')
		cpu--;
	return format("%.*s%s%s", (int)(cpu - suffix), suffix, target_cpu(toolkit->target), system);
}

char *module_file(const struct binary *binary)
{
	return concat(MODULE_FOLDER "/", replaced(binary->name, ".", "/"),
	              binary->deps.abi3 ? ".abi3.so"
	                                : module_suffix(binary->deps.request, binary->deps.toolkit),
	              NULL);
}

struct list module_imports(const struct binary *binary)
{
	return list_split(binary->deps.has_torch ? "torch" : "", " ");
}

struct list module_libraries(const struct binary *binary)
{
	struct list paths = {0};

	/* That one brings torch's copy of the CUDA runtime. */
	for (size_t i = 0; binary->deps.has_torch && i < binary->lib_count; i++)
		if (binary->libs[i].path && binary->libs[i].name &&
		    equal(binary->libs[i].name, "c10_cuda"))
			list_add(&paths, binary->libs[i].path);
	return paths;
}
