#include "cuda/libraries.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"

static const char *cpu_triplet(void)
{
	struct utsname system;

	return uname(&system) == 0 ? concat(system.machine, "-linux-gnu", NULL) : "";
}

static struct list system_library_folders(void)
{
	return list_split(format("/usr/lib/%s /usr/lib64 /usr/lib", cpu_triplet()), " ");
}

/* Wheels have no libNAME.so, only the file with the soname. */
static const char *library_file_in(const char *folder, const char *name)
{
	const char *shared = concat("lib", name, ".so", NULL), *best = NULL;
	const char *archive = concat("lib", name, ".a", NULL);

	if (file_exists(path_join(folder, shared)))
		return shared;
	const struct list *names = folder_listing(folder);
	for (size_t i = 0; i < names->count; i++) {
		const char *file = names->items[i], *version = after_prefix(file, shared);

		if (version && *version == '.' && !version[1 + strspn(version + 1, "0123456789")] &&
		    (!best || strverscmp(file, best) > 0))
			best = file;
	}
	return best ? best : file_exists(path_join(folder, archive)) ? archive : NULL;
}

static bool library_search(const struct list *folders, struct found_library *found)
{
	for (size_t i = 0; i < folders->count; i++) {
		found->file = library_file_in(folders->items[i], found->name);
		if (found->file) {
			found->folder = path_real(folders->items[i]);
			found->stub = equal(path_base(found->folder), "stubs");
			return true;
		}
	}
	return false;
}

static void add_prefix_folders(struct list *folders, const char *prefix)
{
	if (prefix)
		list_add_all(folders, path_join(prefix, "lib"), path_join(prefix, "lib64"),
		             concat(prefix, "/lib/", cpu_triplet(), NULL), NULL);
}

static struct list toolkit_library_places(const struct toolkit *toolkit)
{
	struct list folders = {0};
	const char *root = path_folder(toolkit->bin);

	list_extend(&folders, &toolkit->library_folders);
	add_prefix_folders(&folders, root);
	/* The HPC SDK keeps cuBLAS and its kin in math_libs/X.Y, beside cuda/X.Y. */
	add_prefix_folders(&folders, concat(root, "/../../math_libs/", path_base(root), NULL));
	return folders;
}

static struct list other_library_places(const struct toolkit *toolkit, variable_lookup *variable)
{
	struct list folders = {0}, wheels = {0}, active = wheel_folders(variable);
	const char *beside = path_folder(path_folder(toolkit->bin));

	add_prefix_folders(&folders, variable("CONDA_PREFIX"));
	if (equal(path_base(beside), "nvidia"))
		list_add(&wheels, beside);
	list_extend(&wheels, &active);
	for (size_t i = 0; i < wheels.count; i++)
		glob_expand(path_join(wheels.items[i], "*/lib"), NULL, &folders, NULL);
	if (variable("LIBRARY_PATH")) {
		struct list named = list_split(variable("LIBRARY_PATH"), ":");

		list_extend(&folders, &named);
	}
	add_prefix_folders(&folders, "/usr");
	add_prefix_folders(&folders, "/usr/local");
	return folders;
}

static void library_settle(const struct toolkit *toolkit, struct found_library *found)
{
	struct list system = system_library_folders();
	const char *parent = path_folder(found->folder);

	if (list_has(&system, found->folder)) {
		found->folder = NULL;
		return;
	}
	if (equal(path_base(found->folder), cpu_triplet()))
		parent = path_folder(parent);
	const char *include = path_real(path_join(parent, "include"));
	if (is_folder(include) && !list_has(&toolkit->include_folders, include) &&
	    !list_has(&toolkit->host_include_folders, include))
		found->include = include;
	found->foreign = found->include && file_exists(path_join(include, "cuda_runtime.h"));
}

static bool is_nvidia_library(const char *name)
{
	struct list families =
		list_split("cuda cublas cudnn cufft curand cusolver cusparse cutensor "
	                   "cupti cufile nccl npp nvrtc nvJitLink nvjpeg nvidia-ml",
	                   " ");

	for (size_t i = 0; i < families.count; i++)
		if (starts_with(name, families.items[i]))
			return true;
	return false;
}

const char *library_find(const struct toolkit *toolkit, variable_lookup *variable, const char *name,
                         struct found_library *found)
{
	const char *home = starts_with(name, "cudnn")  ? "CUDNN_HOME"
	                   : starts_with(name, "nccl") ? "NCCL_HOME"
	                                               : NULL;
	struct list folders = {0};

	*found = (struct found_library){.name = name};
	/* The toolkit has more, such as nvToolsExt. Any other name is the linker's to find. */
	if (!is_nvidia_library(name)) {
		if ((starts_with(name, "nv") || starts_with(name, "cu")) &&
		    library_search(&toolkit->library_folders, found))
			library_settle(toolkit, found);
		return NULL;
	}
	if (home && variable(home)) {
		add_prefix_folders(&folders, variable(home));
		list_add(&folders, variable(home));
		if (!library_search(&folders, found))
			return format(
				"%s is '%s', which has no lib/lib%s.so*; correct it, or unset it",
				home, variable(home), name);
		library_settle(toolkit, found);
		return NULL;
	}

	/* The driver's libraries are linked through stubs, so that no driver is needed to build. */
	bool of_driver = one_of(name, "cuda nvidia-ml");
	folders = of_driver ? toolkit->stub_folders : toolkit_library_places(toolkit);
	if (!library_search(&folders, found)) {
		folders = other_library_places(toolkit, variable);
		if (!library_search(&folders, found))
			return format(
				"lib%s is not in the toolkit at %s, a conda or Python environment, "
				"or the system's folders; install %s%s%s",
				name, path_folder(toolkit->bin),
				of_driver ? "the driver, or the toolkit's stubs" : "it",
				home ? ", or set " : "", home ? home : "");
	}
	library_settle(toolkit, found);
	return NULL;
}

void library_add_flags(const struct found_library *found, struct list *flags)
{
	bool versioned = found->file && strstr(found->file, ".so.");

	if (found->folder)
		list_add_new(flags, concat("-L", found->folder, NULL));
	if (found->folder && !found->stub && !ends_with(found->file, ".a")) {
		if (strchr(found->folder, ','))
			list_add_all(flags, "-Xlinker", concat("-rpath=", found->folder, NULL),
			             NULL);
		else
			list_add_new(flags, concat("-Wl,-rpath,", found->folder, NULL));
	}
	list_add(flags,
	         versioned ? concat("-l:", found->file, NULL) : concat("-l", found->name, NULL));
}
