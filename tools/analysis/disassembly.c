#include "analysis/disassembly.h"

#include <errno.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "cuda/toolkit_find.h"
#include "image/contents.h"

/* With more functions than this, nvdisasm lists them all, and the command stays short. */
enum { DISASSEMBLY_MOST_NAMED = 2000 };
/* nvdisasm takes nearly half a second to start, so several run at once. */
enum { DISASSEMBLY_AT_ONCE = 8 };

/* One image on its way to listings. */
struct disassembly {
	const struct image *image;
	struct listing *listings; /* one for each function */
	const char *problem;
	pid_t child; /* nvdisasm, or 0 */
	int output;
};

/* A version manager's python3 is a script that is far from its packages, so it has to be asked. */
static const char *disassembler_ask_python(void)
{
	struct list argv = {0};
	struct outcome outcome;

	list_add_all(&argv, "python3", "-c",
	             "import sysconfig; print(sysconfig.get_path('purelib'))", NULL);
	return process_run(&argv, NULL, &outcome)
	               ? path_join(trimmed(outcome.output.data), "nvidia")
	               : NULL;
}

static const char *disassembler_in_wheel(const char *folder)
{
	struct list found = {0};

	if (folder)
		glob_expand(path_join(folder, "cu[0-9]*/bin/nvdisasm"), NULL, &found, NULL);
	return found.count ? found.items[found.count - 1] : NULL;
}

const char *disassembler_find(const struct variables *variables, const char *nvcc)
{
	const char *named = variable_value(variables, "NVDISASM"), *found = NULL;

	if (named && !(found = find_program(named, variable_value(variables, "PATH"))))
		die("NVDISASM is '%s', which is not a program; correct it, or unset it", named);
	if (!found && nvcc)
		found = find_program("nvdisasm", concat(path_folder(nvcc), ":",
		                                        path_folder(path_real(nvcc)), NULL));
	if (!found)
		found = find_program("nvdisasm", variable_value(variables, "PATH"));

	struct list wheels = found ? (struct list){0} : wheel_folders(variables);
	for (size_t i = 0; i < wheels.count && !found; i++)
		found = disassembler_in_wheel(wheels.items[i]);
	if (!found && !(found = disassembler_in_wheel(disassembler_ask_python())))
		die("machine code is shown by NVIDIA's nvdisasm, which is not beside nvcc or on "
		    "PATH; run 'pip install nvidia-cuda-nvdisasm' or 'conda install -c conda-forge "
		    "cuda-nvdisasm', or set NVDISASM");
	return found;
}

static const char *disassembly_failure(const char *nvdisasm, const struct image *image,
                                       struct buffer *output)
{
	char *said = buffer_text(output), *fatal = strstr(said, "nvdisasm fatal");

	said = fatal ? fatal : said;
	said[strcspn(said, "\n")] = '\0';
	return format("%s cannot read its %s code (%s); set NVDISASM to one from %s", nvdisasm,
	              image_arch_name(image), trimmed(said),
	              image->sm < 75 ? "CUDA 12" : "the toolkit that built it, or a newer one");
}

/* nvdisasm takes only a bare cubin. Files in memory leave nothing behind after a Ctrl-C. */
static void disassembly_spawn(const char *nvdisasm, struct span cubin, struct disassembly *work)
{
	size_t count = image_function_count(work->image);
	int fd = memfd_create("cubin", MFD_CLOEXEC);
	posix_spawn_file_actions_t streams;
	struct buffer symbols = {0};

	work->output = memfd_create("listing", MFD_CLOEXEC);
	if (fd < 0 || work->output < 0 || !write_all(fd, cubin.data, cubin.size))
		die("cannot hand a cubin to nvdisasm: %s", strerror(errno));
	for (size_t i = 0; i < count; i++)
		buffer_printf(&symbols, "%s%zu", i ? "," : "",
		              image_function(work->image, i)->place);
	const char *argv[] = {nvdisasm,
	                      "-c",
	                      "-g",
	                      "/proc/self/fd/0",
	                      count <= DISASSEMBLY_MOST_NAMED ? "-fun" : NULL,
	                      symbols.data,
	                      NULL};

	posix_spawn_file_actions_init(&streams);
	posix_spawn_file_actions_adddup2(&streams, fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&streams, work->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&streams, work->output, STDERR_FILENO);
	int cause = posix_spawn(&work->child, nvdisasm, &streams, NULL, (char **)argv, environ);
	if (cause)
		die("cannot run %s: %s; set NVDISASM to one that runs here", nvdisasm,
		    strerror(cause));
	posix_spawn_file_actions_destroy(&streams);
	buffer_free(&symbols);
	close(fd);
}

static struct disassembly disassembly_start(const char *nvdisasm, const char *path,
                                            const struct image *image, struct scratch *scratch)
{
	size_t count = image_function_count(image);
	struct disassembly work = {.image = image,
	                           .listings = allocate(count * sizeof(*work.listings))};
	const char *member = image_member(image), *arch = image_arch_name(image);
	struct span bytes;

	if (!count || (work.problem = image_unpack(image, scratch, &bytes)))
		return work;
	path = member ? format("%s(%s)", path, member) : path;
	for (size_t i = 0; i < count; i++)
		work.listings[i] = (struct listing){
			.path = path, .arch = arch, .symbol = image_function(image, i)->name};
	if (image->kind == IMAGE_PTX)
		listings_read_ptx(bytes, image, work.listings);
	else
		disassembly_spawn(nvdisasm, bytes, &work);
	return work;
}

static void disassembly_collect(const char *nvdisasm, struct disassembly *work)
{
	struct buffer output = {0};
	int status = -1;

	while (waitpid(work->child, &status, 0) < 0 && errno == EINTR)
		;
	if (lseek(work->output, 0, SEEK_SET) != 0 || !read_all(work->output, &output) ||
	    status != 0)
		work->problem = disassembly_failure(nvdisasm, work->image, &output);
	else
		listings_read_sass(buffer_text(&output), work->listings,
		                   image_function_count(work->image));
	for (size_t i = 0; i < image_function_count(work->image) && !work->problem; i++)
		if (!work->listings[i].count && image_function(work->image, i)->instructions > 0)
			work->problem = format("%s listed no code for %s; set NVDISASM to another",
			                       nvdisasm, work->listings[i].symbol);
	close(work->output);
	buffer_free(&output);
}

bool disassemble(const char *nvdisasm, const struct input *input, listing_visitor *visit,
                 void *context)
{
	struct disassembly running[DISASSEMBLY_AT_ONCE] = {0};
	struct scratch scratch = {0};
	bool all = true;
	cpu_set_t cores;
	size_t width =
		sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;

	width = width < DISASSEMBLY_AT_ONCE ? width : DISASSEMBLY_AT_ONCE;
	for (size_t started = 0, done = 0; done < input->count; done++) {
		struct disassembly *work = &running[done % DISASSEMBLY_AT_ONCE];

		for (; started < input->count && started < done + width; started++)
			running[started % DISASSEMBLY_AT_ONCE] = disassembly_start(
				nvdisasm, input->path, &input->images[started], &scratch);
		if (work->child)
			disassembly_collect(nvdisasm, work);
		if (work->problem)
			complain("%s: %s", input->path, work->problem);
		for (size_t i = 0; !work->problem && i < image_function_count(work->image); i++)
			visit(&work->listings[i], context);
		all = all && !work->problem;
		free(work->listings);
	}
	free(scratch.data);
	return all;
}
