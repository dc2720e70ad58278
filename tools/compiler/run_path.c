#include "compiler/run_path.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "config/link_options.h"

/* NVIDIA's wheels put a library in nvidia/FOLDER/lib. From CUDA 13 on, most share one folder. */
static const struct nvidia_wheel {
	const char *library; /* how the names of its libraries start */
	const char *folder;
	bool apart; /* keeps that folder in CUDA 13 */
} nvidia_wheels[] = {
	{"cudnn", "cudnn", true},
	{"nccl", "nccl", true},
	{"cusparseLt", "cusparselt", true},
	{"nvshmem", "nvshmem", true},
	{"cudart", "cuda_runtime", false},
	{"cublas", "cublas", false},
	{"cufft", "cufft", false},
	{"cufile", "cufile", false},
	{"cupti", "cuda_cupti", false},
	{"curand", "curand", false},
	{"cusolver", "cusolver", false},
	{"cusparse", "cusparse", false},
	{"npp", "npp", false},
	{"nvJitLink", "nvjitlink", false},
	{"nvjpeg", "nvjpeg", false},
	{"nvrtc", "cuda_nvrtc", false},
};

const char *wheel_package(const struct request *request)
{
	struct list modules = declared_words(request, "KERNELS_PYTHON", &(struct notices){0});

	if (request_value(request, "KERNELS_PACKAGE"))
		return replaced(request_value(request, "KERNELS_PACKAGE"), "-", "_");
	for (size_t i = 0; i < modules.count; i++)
		if (strchr(modules.items[i], '.'))
			return copy_span(modules.items[i], (size_t)(strrchr(modules.items[i], '.') -
			                                            modules.items[i]));
	return NULL;
}

/* The library's folder, relative to site-packages; NULL if no wheel is known to have it. */
static const char *wheel_folder_of(const struct found_library *library, int release)
{
	const char *installed = library->folder ? strstr(library->folder, "-packages/") : NULL;

	if (!library->name || !library->path || library->stub || ends_with(library->path, ".a"))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(nvidia_wheels); i++) {
		const struct nvidia_wheel *wheel = &nvidia_wheels[i];

		if (starts_with(library->name, wheel->library))
			return wheel->apart || release < 13000
			               ? format("nvidia/%s/lib", wheel->folder)
			               : format("nvidia/cu%d/lib", release / 1000);
	}
	return installed ? installed + strlen("-packages/") : NULL;
}

/* The way from the binary's folder up to site-packages. */
static const char *wheel_root(const struct job *job)
{
	const char *package = wheel_package(job->config->request)
	                              ? wheel_package(job->config->request)
	                              : "package";
	const char *dotted = job->rule->module
	                             ? job->name
	                             : concat(package, job->rule->program ? ".bin." : ".", NULL);
	struct buffer root = {0};

	buffer_add(&root, "$ORIGIN");
	for (const char *dot = dotted; (dot = strchr(dot, '.')); dot++)
		buffer_add(&root, "/..");
	return root.data;
}

/* The folders, each from $ORIGIN, that a binary needs on its run path. */
static struct list wheel_run_path(const struct job *job)
{
	const struct binary *binary = job->binary;
	struct list folders = {0};

	if (binary_has_shared_sibling(binary) && !job->rule->program)
		list_add(&folders, job->rule->module && wheel_package(job->config->request)
		                           ? path_join(wheel_root(job),
		                                       replaced(wheel_package(job->config->request),
		                                                ".", "/"))
		                           : "$ORIGIN");
	for (size_t i = 0; i < binary->lib_count; i++) {
		const char *folder = wheel_folder_of(&binary->libs[i], job->toolkit->release);

		if (folder)
			list_add_new(&folders, path_join(wheel_root(job), folder));
	}
	return folders;
}

enum { RUN_PATH_ROOM = 96 };

const char *run_path_to_siblings(const struct job *job)
{
	struct buffer way = {0};

	if (job->binary->link.own_run_path || !binary_has_shared_sibling(job->binary))
		return NULL;
	buffer_add(&way, "$ORIGIN");
	for (const char *slash = job->file; (slash = strchr(slash, '/')); slash++)
		buffer_add(&way, "/..");
	while (job->rule->program && !job->rule->private && way.size < RUN_PATH_ROOM)
		buffer_add(&way, "/");
	return way.data;
}

static struct list run_path_of(const struct job *job)
{
	const char *way = run_path_to_siblings(job);
	struct list folders = {0};
	bool for_wheel = job->config->for_wheel && !job->binary->link.own_run_path;
	struct list more = for_wheel ? wheel_run_path(job) : job->binary->link.run_path;

	/* A program may have to run in the build, so its way is changed only when it is shipped. */
	if (way && (!for_wheel || job->rule->program))
		list_add(&folders, way);
	list_extend(&folders, &more);
	return folders;
}

struct list run_path_flags(const struct job *job)
{
	struct list folders = run_path_of(job), flags = {0};

	for (size_t i = 0; i < folders.count; i++)
		list_add_all(&flags, "-Xlinker", concat("-rpath=", folders.items[i], NULL), NULL);
	return flags;
}

struct list without_run_paths(const struct list *flags)
{
	struct link_options options = link_options_read(flags);
	struct list kept = {0};

	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].role != LINK_RUN_PATH)
			list_extend(&kept, &options.items[i].words);
	return kept;
}
