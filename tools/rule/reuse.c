#include "rule/reuse.h"

#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "compiler/nvcc.h"
#include "rule/share.h"
#include "state/inputs.h"
#include "state/stale.h"

enum result assemble_ptx(struct work *work, const char *ptx, struct arch front, const char *cubin)
{
	struct list argv = command_words(&work->command, WORDS_OF_COMPILER);
	struct arch arch = work->job->archs.items[0];

	nvcc_add_arch(&argv, front, (struct arch){arch.number, arch.suffix, .real = true}, false);
	list_add_all(&argv, "-cubin", ptx, "-o", cubin, NULL);
	return work_run(work, &argv);
}

static char *kept_ptx_path(const struct job *job, struct arch front)
{
	return layout_path(job->config->state, PLACE_KEPT,
	                   concat(job->id, arch_name(".compute_", front), ".ptx", NULL));
}

void reuse_keep(struct work *work, const struct arch_use *use)
{
	const struct job *job = work->job;
	const char *stem = work_file(work, path_stem(job->unit->path));
	struct archs fronts = {0};

	for (size_t i = 0; i < job->archs.count; i++)
		archs_add(&fronts, share_front(job, use, job->archs.items[i]));
	for (size_t i = 0; i < fronts.count; i++) {
		/* nvcc puts the arch in an intermediate file's name only when there are several. */
		const char *arch = fronts.count > 1 ? arch_name(".compute_", fronts.items[i]) : "";
		const char *kept = kept_ptx_path(job, fronts.items[i]);

		if (make_folders(path_folder(kept)) &&
		    rename(concat(stem, arch, ".ptx", NULL), kept) == 0) {
			sight_again(kept);
			stamped_add(&work->record.kept, kept, stamp_take(kept));
		}
	}
}

static struct stamped_file *usable_ptx(struct work *work, struct job *leader, struct arch front)
{
	const struct job *job = work->job;
	const char *path = kept_ptx_path(leader, front);
	bool renewed = false;

	job_examine(leader);
	if ((leader->staleness != UP_TO_DATE && leader->staleness != STALE_CHECKS) ||
	    leader->record->status != STATUS_BUILT)
		return NULL;

	struct list files = inputs_files(leader);
	bool other_list = leader->kind == JOB_FATBIN && leader->archs.count > 1;
	if (other_list || arch_compare(front, job->archs.items[0]) != 0) {
		struct arch_use use = share_confirm(job, &files);

		if (use.lists || arch_use_separates(&use, front.number, job->archs.items[0].number))
			return NULL;
	}
	for (size_t i = 0; i < leader->record->kept.count; i++) {
		struct stamped_file *kept = &leader->record->kept.items[i];

		if (equal(kept->path, path) && stamp_holds(path, &kept->stamp, &renewed))
			return kept;
	}
	return NULL;
}

bool reuse_leader(struct work *work, const struct arch_use *use, enum result *result)
{
	const struct job *job = work->job;
	struct job *leader = share_leader(job, use);

	if (!leader)
		return false;

	struct arch front = share_front(job, use, job->archs.items[0]);
	const struct stamped_file *ptx = usable_ptx(work, leader, front);
	if (!ptx)
		return false;
	work->record.inputs = leader->record->inputs;
	work->record.system = leader->record->system;
	work->record.preprocessed = ptx->stamp.content;
	if (job->staleness == STALE_INPUTS && job->record->preprocessed == ptx->stamp.content)
		*result = RESULT_SAME;
	else if (job->kind == JOB_CUBIN)
		*result = assemble_ptx(work, ptx->path, front, work->product);
	else
		*result = file_copy(ptx->path, work->product)
		                  ? RESULT_MADE
		                  : work_cannot_write(work, work->product);
	return true;
}
