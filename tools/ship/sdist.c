#include "ship/sdist.h"

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "compiler/search.h"
#include "ship/answer.h"
#include "ship/make_text.h"
#include "state/stale.h"

struct sdist {
	const struct plan *plan;
	const char *build; /* absolute; nothing below it is a source */
	struct list files;
	struct map seen;
};

/* What is installed in the project's folder, as in .venv, is no part of the project. */
static bool sdist_is_installed(const char *path)
{
	for (const char *at = path_folder(path); !equal(at, "."); at = path_folder(at))
		if (file_exists(path_join(at, "pyvenv.cfg")) ||
		    is_folder(path_join(at, "conda-meta")))
			return true;
	return false;
}

/* An absolute path outside the project is taken for the machine's own, as a system header is. */
static void sdist_add(struct sdist *sdist, const char *path)
{
	if (!map_mark(&sdist->seen, path) || !file_exists(path) || is_folder(path))
		return;

	const char *whole = path_fold(path_absolute(path));
	const char *below = path_below(whole, working_folder());
	if (path_below(whole, sdist->build) || plan_job_at(sdist->plan, path))
		return;
	if (!below && *path != '/')
		die("%s is outside the project, so an sdist cannot hold it; move it in, or reach "
		    "it through a symbolic link in the project",
		    path_fold(path));
	if (below && !sdist_is_installed(below))
		list_add(&sdist->files, below);
}

static void sdist_add_all(struct sdist *sdist, const struct list *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		sdist_add(sdist, paths->items[i]);
}

static void sdist_add_makefiles(struct sdist *sdist)
{
	struct list makefiles = makefiles_read(), vendored = {0};

	for (size_t i = 0; i < makefiles.count; i++) {
		const char *tools = path_join(path_folder(makefiles.items[i]), "tools");

		if (equal(path_base(makefiles.items[i]), "kernels.mk") &&
		    file_exists(path_join(tools, "bootstrap.sh"))) {
			list_add(&vendored, path_join(tools, "bootstrap.sh"));
			glob_expand(path_join(tools, "**/*.[ch]"), NULL, &vendored, NULL);
		}
	}
	sdist_add_all(sdist, &makefiles);
	sdist_add_all(sdist, &vendored);
}

/* The record has what this build read. Another arch may take any other branch of an #if. */
static void sdist_add_job(struct sdist *sdist, struct job *job)
{
	const struct stamped *inputs = &job_record(job)->inputs;

	for (size_t i = 0; i < inputs->count; i++)
		sdist_add(sdist, inputs->items[i].path);
	if (!job->unit)
		return;

	struct reach reach = reach_of(job, REACH_PROJECT);
	sdist_add_all(sdist, &reach.files);
	sdist_add_all(sdist, &reach.probed);
	sdist_add_all(sdist, &job->unit->needs);
	sdist_add_all(sdist, &job->unit->flags.option_files);
}

int sdist_goal(struct plan *plan)
{
	const char *build = path_fold(path_absolute(plan->config.build));
	/* Among the sources, only the state folder is surely ours. */
	bool among_sources = equal(build, working_folder()) || path_below(working_folder(), build);
	struct sdist sdist = {.plan = plan, .build = among_sources ? layout_state(build) : build};

	sdist_add_makefiles(&sdist);
	for (size_t i = 0; i < plan->jobs.count; i++)
		sdist_add_job(&sdist, plan->jobs.items[i]);
	for (size_t i = 0; i < plan->binary_count; i++)
		sdist_add_all(&sdist, &plan->binaries[i]->headers);
	list_sort(&sdist.files);
	answer_print(&(struct answer){.sources = sdist.files}, NULL);
	return 0;
}
