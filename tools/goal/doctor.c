#include "goal/doctor.h"

#include <stdio.h>

#include "base/path.h"
#include "base/version.h"
#include "base/words.h"
#include "compiler/launcher.h"
#include "cuda/toolkit_find.h"
#include "goal/summary.h"
#include "run/machine.h"
#include "run/sccache.h"
#include "run/slots.h"
#include "state/invocation.h"

/* One output is enough to show it, and a compile has the most to show. NULL if there is none. */
static const char *drift_text(struct plan *plan)
{
	struct plan_facts facts = {0};

	choice_pass_on(&plan->choice, &facts);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];
		struct list lines =
			job->extra ? (struct list){0} : invocation_drift(job, facts.gpus);

		if (lines.count)
			return format("%s would not be built as it was before:\n  %s",
			              job_title(job), list_join(&lines, "\n  "));
	}
	return NULL;
}

void drift_refuse_install(struct plan *plan)
{
	const struct list *goals = &plan->config.goals;
	bool installs = list_has(goals, "kernels-install") || list_has(goals, "install");
	bool builds = list_has(goals, "kernels") || list_has(goals, "all") || plan->config.always;
	const char *drift = installs && !builds ? drift_text(plan) : NULL;

	if (drift)
		notice(&plan->notices.errors,
		       "nothing is installed, since %s\n"
		       "  give the install the build's variables, as in sudo -E env \"PATH=$PATH\" "
		       "make kernels-install;\n"
		       "  or, to build anew, run make kernels kernels-install",
		       drift);
}

void drift_warn(struct plan *plan)
{
	const char *drift = plan->notices.errors.count ? NULL : drift_text(plan);

	if (drift)
		notice(&plan->notices.warnings, "with these variables, %s", drift);
}

static void doctor_row(const char *label, const char *text)
{
	struct buffer line = {0};

	buffer_printf(&line, "%-15s", label);
	buffer_add_printable(&line, *text ? text : "none");
	puts(line.data);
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
	if (toolkit->cross)
		doctor_row("target", format("%s, so this is a cross build", toolkit->target));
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

static void doctor_supply(const char *label, const char *amount, const struct supply *supply)
{
	doctor_row(label,
	           supply->limit ? format("%s (limited by %s)", amount, supply->limit) : amount);
}

static void doctor_machine(void)
{
	struct supply cores = machine_core_supply(), memory = machine_memory_supply();
	struct jobserver server = jobserver_open();

	doctor_supply("cores", format("%d", (int)cores.amount), &cores);
	doctor_supply("free memory", format_size(memory.amount), &memory);
	doctor_row("jobs at once", server.limit   ? format("%d", server.limit)
	                           : server.named ? "as many as the caller of Make allows"
	                                          : "one for each core");
}

static void doctor_archs(struct plan *plan, const struct gpus *gpus)
{
	struct arch_choice *choice = &plan->choice;

	doctor_row("driver", gpus->driver ? format("CUDA %d.%d", gpus->driver / 1000,
	                                           gpus->driver % 1000 / 10)
	                                  : "");
	doctor_row("GPUs", gpus->archs.count ? names_of_archs(&gpus->archs)
	                                     : format("none: %s", gpus->reason));
	doctor_row("archs", format("%s (from %s)", names_of_archs(&choice->archs), choice->origin));
	if (gpus->slow && gpus->archs.count)
		notice(&plan->notices.notes,
		       "the driver takes seconds to start, which every CUDA program waits for; "
		       "turn on persistence mode with nvidia-smi -pm 1");
	for (size_t i = 0; equal(choice->origin, "CUDA_COMPUTE_CAP") && i < choice->archs.count;
	     i++) {
		struct arch plain = choice->archs.items[i];

		if (!plain.suffix &&
		    archs_find(&plan->toolkit.archs, (struct arch){plain.number, .suffix = 'a'}))
			notice(&plan->notices.notes,
			       "CUDA_COMPUTE_CAP gives plain sm_%d, where some Rust crates read "
			       "sm_%da; write %da if a kernel needs that chip's own instructions",
			       plain.number, plain.number, plain.number);
	}
}

static void doctor_sccache(struct plan *plan)
{
	const char *cache, *cluster, *problem = sccache_describe(&plan->config, &cache, &cluster);

	doctor_row("sccache", cache);
	doctor_row("cluster", cluster);
	if (problem)
		notice(&plan->notices.warnings, "%s", problem);
}

int doctor_goal(struct plan *plan)
{
	/* A remembered answer would hide what is wrong with the driver now. */
	struct gpus gpus = gpus_probe();
	struct notices *notices = &plan->notices;

	choice_make(&plan->choice);
	doctor_row("kernels.mk", KMK_VERSION);
	doctor_toolkit(&plan->toolkit);
	doctor_archs(plan, &gpus);
	doctor_libraries(plan);
	doctor_row("build folder", plan->config.build);
	doctor_machine();
	if (launcher_takes_steps(&plan->config))
		doctor_sccache(plan);
	drift_warn(plan);
	fflush(stdout);
	if (plan->must_fetch && fetch_obstacle())
		notice(&notices->errors, "%s", fetch_obstacle());
	else if (plan->must_fetch)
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
