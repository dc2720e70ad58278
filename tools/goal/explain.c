/* The targets that only tell: kernels-why, kernels-doctor and kernels-help. */
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "base/version.h"
#include "base/words.h"
#include "build/graph.h"
#include "build/machine.h"
#include "build/stale.h"
#include "build/targets.h"
#include "goal/goal.h"
#include "goal/table.h"

static void print_row(const char *pattern, const char *label, const char *text)
{
	struct buffer line = {0};

	buffer_printf(&line, pattern, label);
	buffer_add_printable(&line, text);
	puts(line.data);
}

int why_goal(struct plan *plan)
{
	struct list orphans = leftovers_adopt(plan);
	size_t count = orphans.count;

	plan_examine(plan);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->need == NEED_NOTHING || job->extra)
			continue;
		count++;
		print_row("%s: ",
		          job->listed ? job->path
		          : job->unit ? format("%s in %s", job->unit->source, job->library->name)
		                      : format("the device link of %s", job->name),
		          job->why);
	}
	for (size_t i = 0; i < orphans.count; i++) {
		struct record record;

		if (record_salvage(plan->options.state, orphans.items[i], &record) &&
		    *record.file != '.')
			print_row("%s: ", path_join(plan->options.build, record.file),
			          "it is no longer declared, and would be removed");
	}
	if (!count)
		puts("kernels: nothing would be rebuilt");
	return 0;
}

static void doctor_row(const char *label, const char *text)
{
	print_row("%-15s", label, *text ? text : "none");
}

static char *names_of_archs(const struct archs *archs)
{
	struct list names = archs_names(archs);

	return list_join(&names, " ");
}

static void doctor_toolkit(const struct toolkit *toolkit)
{
	doctor_row("nvcc", toolkit->nvcc.count ? format("%s (from %s)", words_join(&toolkit->nvcc),
	                                                toolkit->origin)
	                                       : "");
	if (toolkit->version)
		doctor_row("toolkit", format("CUDA %s", toolkit->version));
	if (toolkit->host_version)
		doctor_row("host compiler",
		           format("%s, %s (%s)", toolkit->host, toolkit->host_version,
		                  toolkit->ccbin ? "as asked for" : "nvcc's default"));
	if (toolkit->problem)
		return;
	doctor_row("headers", list_join(&toolkit->include_folders, " "));
	doctor_row("libraries", list_join(&toolkit->library_folders, " "));
	doctor_row("can build", names_of_archs(&toolkit->archs));
}

static void doctor_libraries(const struct plan *plan)
{
	for (size_t i = 0; i < plan->library_count; i++) {
		const struct library *library = plan->libraries[i];

		for (size_t j = 0; j < library->lib_count; j++) {
			const struct found_library *found = &library->libs[j];

			if (found->file)
				doctor_row("links",
				           format("%s with %s", library->name,
				                  path_join(found->folder ? found->folder : "",
				                            found->file)));
		}
	}
}

int doctor_goal(struct plan *plan)
{
	const struct gpus *gpus = targets_gpus(plan);
	struct notices *notices = &plan->notices;

	targets_choose(plan);
	doctor_row("kernels.mk", KMK_VERSION);
	doctor_toolkit(&plan->toolkit);
	doctor_row("driver", gpus->driver ? format("CUDA %d.%d", gpus->driver / 1000,
	                                           gpus->driver % 1000 / 10)
	                                  : "");
	doctor_row("GPUs", gpus->archs.count ? names_of_archs(&gpus->archs)
	                                     : format("none: %s", gpus->reason));
	doctor_row("archs",
	           format("%s (from %s)", names_of_archs(&plan->archs), plan->arch_origin));
	doctor_libraries(plan);
	doctor_row("build folder", plan->options.build);
	doctor_row("machine", format("%d cores, %s of memory free", machine_cores(),
	                             format_size(machine_free_memory())));
	fflush(stdout);
	if (plan->must_fetch)
		note("no nvcc was found; the first build will fetch one");
	for (size_t i = 0; i < plan->missing.count; i++)
		warn("the source %s does not exist; a rule has to make it", plan->missing.items[i]);
	for (size_t i = 0; i < notices->notes.count; i++)
		note("%s", notices->notes.items[i]);
	for (size_t i = 0; i < notices->warnings.count; i++)
		warn("%s", notices->warnings.items[i]);
	for (size_t i = 0; i < notices->errors.count; i++)
		complain("%s", notices->errors.items[i]);
	summary_check_loading(plan);
	return notices->errors.count ? EXIT_CHECK_FAILED : 0;
}

int help_goal(void)
{
	puts("Targets\n"
	     "  kernels            build everything\n"
	     "  build/NAME.cubin   build one output, declared or not (also .ptx, .fatbin, .o)\n"
	     "  kernels-clean      remove what was built, and nothing else\n"
	     "  kernels-retry      try skipped kernels again");
	for (const struct goal *goal = goal_table; goal->name; goal++)
		printf("  kernels-%-10s %s\n", goal->name, goal->help);
	puts("  kernels-help       this text\n"
	     "\n"
	     "On the command line\n"
	     "  ARCH=\"80 90a\"      sm_89, 8.9, 8.6+PTX, compute_80, 80-real, all, all-major, "
	     "native\n"
	     "  DEBUG=1            -G -g in place of -O3\n"
	     "  V=1, V=2           show commands; also why each ran\n"
	     "  BUILD_DIR=         the output folder (build)\n"
	     "  NVCC=, CUDA_HOME=, CUDAHOSTCXX=, CUDNN_HOME=, NVCCFLAGS=, PREFIX=, LIBDIR=, "
	     "DESTDIR=\n"
	     "\n"
	     "Before the include\n"
	     "  KERNELS_CUBIN, KERNELS_PTX, KERNELS_FATBIN, KERNELS_OBJECT    sources or globs\n"
	     "  KERNELS_SHARED, KERNELS_STATIC                                library names\n"
	     "  KERNELS_EXCLUDE, KERNELS_FLAGS, KERNELS_DEFAULT_ARCH, KERNELS_MISSING_NVCC,\n"
	     "  KERNELS_STRICT, KERNELS_EMBED, KERNELS_LAUNCHER, KERNELS_MEMORY, KERNELS_SPLIT,\n"
	     "  KERNELS_SHARE_PTX, KERNELS_HOOKS, KERNELS_CUDA_SEARCH, KERNELS_PACKAGE\n"
	     "  SOURCE.key, PATTERN.key    name optional if_present\n"
	     "  LIBRARY.key                sources rdc exports verify libs ldflags cudart version "
	     "headers\n"
	     "  either                     flags host_flags try_flags needs arch min_arch split "
	     "entries\n"
	     "                             max_regs max_stack max_shared max_spills\n"
	     "\n"
	     "The top of kernels.mk explains each of them.");
	return 0;
}
