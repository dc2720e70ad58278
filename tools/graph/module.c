#include "graph/module.h"

#include <ctype.h>
#include <string.h>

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
	const struct python *python = python_of_build();

	if (python->free_threaded)
		notice(&plan->notices.errors,
		       "%s.abi3 is set, and PYTHON is free-threaded, which has no stable ABI; name "
		       "another Python, or remove it",
		       binary->name);
	else if (!python->problem && binary->outside.abi3 > python->minor)
		notice(&plan->notices.errors,
		       "%s.abi3 is 3.%d, and PYTHON is only 3.%d; name a newer Python, or lower it",
		       binary->name, binary->outside.abi3, python->minor);
}

void module_open(struct plan *plan, struct binary *binary, const struct layers *layers)
{
	const bool *forms = binary->declaration->forms;
	struct list *errors = &plan->notices.errors;
	struct outside *outside = &binary->outside;

	outside->abi3 = setting_release(layers, KEY_ABI3, "3.10");
	if (outside->abi3 && !forms[JOB_MODULE])
		notice(errors,
		       "%s.abi3 is for a Python module; add %s to KERNELS_PYTHON, or remove it",
		       binary->name, binary->name);
	if (!forms[JOB_MODULE])
		return;
	if (!module_name_is_valid(binary->name))
		notice(errors,
		       "'%s' is not a name that Python can import; in KERNELS_PYTHON write ASCII "
		       "identifiers with dots between, as pkg._C",
		       binary->name);
	if (forms[JOB_SHARED] || forms[JOB_STATIC])
		notice(errors, "%s is both a Python module and a library; give each its own name",
		       binary->name);
	if (binary->exports.count)
		list_add_new(&binary->exports, module_entry_point(binary));
	if (outside->abi3)
		module_check_abi3(plan, binary);
	outside->module = binary->name;
	outside->toolkit = &plan->toolkit;

	const char *problem =
		plan->skip_all ? python_of_build()->problem : outside_add_python(outside);
	if (problem)
		notice(errors, "%s", problem);
}

char *module_file(const struct binary *binary)
{
	const char *suffix = binary->outside.abi3 ? ".abi3.so" : python_of_build()->suffix;

	return concat(MODULE_FOLDER "/", replaced(binary->name, ".", "/"), suffix ? suffix : ".so",
	              NULL);
}

char *module_entry_point(const struct binary *binary)
{
	return concat("PyInit_", module_base_name(binary->name), NULL);
}

struct list module_imports(const struct binary *binary)
{
	return list_split(binary->outside.has_torch ? "torch" : "", " ");
}

struct list module_libraries(const struct binary *binary)
{
	struct list paths = {0};

	/* That one brings torch's copy of the CUDA runtime. */
	for (size_t i = 0; binary->outside.has_torch && i < binary->lib_count; i++)
		if (binary->libs[i].path && binary->libs[i].name &&
		    equal(binary->libs[i].name, "c10_cuda"))
			list_add(&paths, binary->libs[i].path);
	return paths;
}
