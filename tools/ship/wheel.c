#include "ship/wheel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/run_path.h"
#include "image/linkage.h"
#include "ship/answer.h"
#include "state/manifest.h"
#include "state/stale.h"

/* Where a job's file is to be taken from. */
typedef const char *wheel_source(struct job *job);

static bool wheel_takes(const struct job *job)
{
	return !job->extra && (job->rule->image || (job->binary && job == job->binary->shared));
}

/* A wheel has no links, so the soname is a second copy, made only for a binary that asks for it. */
static void wheel_add_file(struct answer *answer, const struct job *job, const char *path)
{
	answer_add_file(answer, job->file, path);
	if (job->binary && job->binary->soname_link && job->binary->soname_link->users.count)
		answer_add_file(answer, job->binary->soname, path);
}

/* Returns the images and libraries, skipped or not. */
static struct jobs wheel_gather(const struct plan *plan, wheel_source *source,
                                struct answer *answer)
{
	struct jobs all = manifest_jobs(plan), files = {0};

	for (size_t i = 0; i < all.count; i++) {
		struct job *job = all.items[i];
		bool built = job->record->status == STATUS_BUILT;

		if (built && job->rule->module)
			answer_add_module(answer, job, source(job));
		else if (built && wheel_takes(job))
			wheel_add_file(answer, job, source(job));
		if (wheel_takes(job))
			jobs_add(&files, job);
	}
	return files;
}

static const char *wheel_as_built(struct job *job)
{
	return job->path;
}

int python_goal(struct plan *plan)
{
	struct answer answer = {0};

	if (wheel_gather(plan, wheel_as_built, &answer).count)
		answer_add_file(&answer, MANIFEST_NAME,
		                path_join(plan->config.build, MANIFEST_NAME));
	answer_print(&answer, wheel_package());
	return 0;
}

static const char *wheel_stage(const struct configuration *config, const char *file,
                               const void *bytes, size_t size)
{
	const char *path = layout_path(config->state, PLACE_WHEEL, file);

	if (!file_replace(path, bytes, size))
		die("cannot write %s: %s; check the folder's permissions and the free space", path,
		    strerror(errno));
	return path;
}

/*
 * LDFLAGS, LD_RUN_PATH and conda's compilers all add folders of this machine, so they are cut from
 * the file. Those of a .rpath are meant, and stay.
 */
static void wheel_cut_run_path(const struct job *job, struct buffer *bytes)
{
	struct linkage linkage;
	const char *problem =
		linkage_read((struct span){(unsigned char *)bytes->data, bytes->size}, &linkage);

	if (problem)
		die("cannot read %s: %s; run make kernels-clean, and build again", job->path,
		    problem);
	free(linkage.imports);
	if (!linkage.run_path)
		return;

	struct list folders = list_split(linkage.run_path, ":"), kept = {0};
	for (size_t i = 0; i < folders.count; i++)
		if (starts_with(folders.items[i], "$ORIGIN") ||
		    starts_with(folders.items[i], "${ORIGIN}") ||
		    list_has(&job->binary->run_path, folders.items[i]))
			list_add(&kept, folders.items[i]);
	linkage_set_run_path(&linkage, (unsigned char *)bytes->data, list_join(&kept, ":"));
}

/* The record in memory follows, so that the wheel's manifest tells of the wheel's files. */
static const char *wheel_portable(struct job *job)
{
	struct buffer bytes = {0};

	if (!job->binary)
		return job->path;
	if (!file_read(job->path, &bytes))
		die("cannot read %s: %s; run make again", job->path, strerror(errno));
	wheel_cut_run_path(job, &bytes);
	job->record->sha256 = sha256_hex(bytes.data, bytes.size);

	const char *path = wheel_stage(job->config, job->file, bytes.data, bytes.size);
	buffer_free(&bytes);
	return path;
}

static void wheel_check_whole(const struct plan *plan)
{
	struct jobs all = manifest_jobs(plan);

	for (size_t i = 0; i < all.count; i++) {
		const struct job *job = all.items[i];

		if (job->rule->module && binary_has_shared_sibling(job->binary) && !wheel_package())
			die("%s is in no package, so it cannot tell where its shared libraries "
			    "will be; name their package in KERNELS_PACKAGE",
			    job->name);
		if (job->record->partial)
			die("%s is partial, since KERNELS_ONLY left kernels out of it; build the "
			    "wheel without that variable",
			    job->path);
		if (job->record->status == STATUS_BUILT)
			continue;
		if (job->rule->module)
			die("the module %s was skipped (%s), and the wheel is no use without it; "
			    "build it with nvcc, or take it out of KERNELS_PYTHON",
			    job->name, job->record->reason);
		warn("%s was skipped, so the wheel lacks it; KERNELS_STRICT=1 refuses that",
		     job->binary && job->unit ? job->unit->source : job->file);
	}
}

int wheel_goal(struct plan *plan)
{
	struct answer answer = {0};

	wheel_check_whole(plan);
	remove_tree(layout_path(plan->config.state, PLACE_WHEEL, NULL));

	struct jobs files = wheel_gather(plan, wheel_portable, &answer);
	if (files.count) {
		const char *text = manifest_text(plan, &files, MANIFEST_IN_WHEEL);

		answer_add_file(&answer, MANIFEST_NAME,
		                wheel_stage(&plan->config, MANIFEST_NAME, text, strlen(text)));
	}
	answer_print(&answer, wheel_package());
	return 0;
}
