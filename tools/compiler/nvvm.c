#include "compiler/nvvm.h"

#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"

const char *nvvm_misplaced(const struct toolkit *toolkit)
{
	const char *root = path_folder(toolkit->bin);
	const struct list *names = folder_listing(path_join(root, "lib"));

	if (!is_folder(path_join(root, "nvvm")) ||
	    file_exists(path_join(root, "nvvm/lib64/libnvvm.so")))
		return NULL;
	for (size_t i = 0; i < names->count; i++)
		if (starts_with(names->items[i], "libnvvm.so"))
			return concat(root, "/lib/", names->items[i], NULL);
	return NULL;
}

static bool link_entries(const char *from, const char *to, const char *except)
{
	struct list names = folder_names(from);
	bool linked = make_folders(to);

	for (size_t i = 0; i < names.count && linked; i++)
		linked = one_of(names.items[i], except) ||
		         symlink(path_join(from, names.items[i]), path_join(to, names.items[i])) ==
		                 0;
	return linked;
}

/* nvcc finds its toolkit from the name that it was started by, and does not follow the link. */
const char *nvvm_mend_toolkit(const struct toolkit *toolkit, const char *folder)
{
	const char *root = path_folder(toolkit->bin);
	bool made =
		link_entries(root, folder, "bin nvvm") &&
		link_entries(toolkit->bin, path_join(folder, "bin"), "") &&
		link_entries(path_join(root, "nvvm"), path_join(folder, "nvvm"), "lib64") &&
		make_folders(path_join(folder, "nvvm/lib64")) &&
		symlink(nvvm_misplaced(toolkit), path_join(folder, "nvvm/lib64/libnvvm.so")) == 0;

	return made ? path_join(folder, "bin/nvcc") : NULL;
}
