#include "goal/explain.h"

#include <stdio.h>

#include "base/path.h"
#include "base/version.h"
#include "base/words.h"
#include "goal/leftovers.h"
#include "goal/summary.h"
#include "run/machine.h"
#include "state/journal.h"
#include "state/stale.h"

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

	jobs_examine(&plan->jobs);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];
		bool stale = job->staleness != UP_TO_DATE;
		const char *note =
			job->rule->compiles ? journal_load(plan->config.state, job->id).note : NULL;

		if ((!stale && (!note || equal(note, NOTE_RESTORED))) || job->extra)
			continue;
		count += stale;
		print_row("%s: ",
		          job->listed ? job->path
		          : job->unit ? format("%s in %s", job->unit->source, job->binary->name)
		                      : format("the device link of %s", job->name),
		          stale ? job->why : format("up to date (last compile: %s)", note));
	}
	for (size_t i = 0; i < orphans.count; i++) {
		struct record record;

		if (record_salvage(plan->config.state, orphans.items[i], &record) &&
		    !layout_is_private(record.file))
			print_row("%s: ", path_join(plan->config.build, record.file),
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
	for (size_t i = 0; i < plan->binary_count; i++) {
		const struct binary *library = plan->binaries[i];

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
	const struct gpus *gpus = choice_gpus(&plan->choice);
	struct notices *notices = &plan->notices;

	choice_make(&plan->choice);
	doctor_row("kernels.mk", KMK_VERSION);
	doctor_toolkit(&plan->toolkit);
	doctor_row("driver", gpus->driver ? format("CUDA %d.%d", gpus->driver / 1000,
	                                           gpus->driver % 1000 / 10)
	                                  : "");
	doctor_row("GPUs", gpus->archs.count ? names_of_archs(&gpus->archs)
	                                     : format("none: %s", gpus->reason));
	doctor_row("archs", format("%s (from %s)", names_of_archs(&plan->choice.archs),
	                           plan->choice.origin));
	doctor_libraries(plan);
	doctor_row("build folder", plan->config.build);
	doctor_row("machine", format("%d cores, %s of memory free", machine_cores(),
	                             format_size(machine_free_memory())));
	fflush(stdout);
	if (plan->must_fetch)
		note("no nvcc was found; the first build will fetch one");
	for (size_t i = 0; i < plan->sources.missing.count; i++)
		warn("the source %s does not exist; a rule has to make it",
		     plan->sources.missing.items[i]);
	for (size_t i = 0; i < notices->notes.count; i++)
		note("%s", notices->notes.items[i]);
	for (size_t i = 0; i < notices->warnings.count; i++)
		warn("%s", notices->warnings.items[i]);
	for (size_t i = 0; i < notices->errors.count; i++)
		complain("%s", notices->errors.items[i]);
	summary_check_loading(plan);
	return notices->errors.count ? EXIT_CHECK_FAILED : 0;
}
