/* NAME.cubin, and NAME.ptx under .each_arch: a copy of the output for the lowest arch. */
#include "base/file.h"
#include "base/hash.h"
#include "rule/kinds.h"
#include "rule/link.h"
#include "state/stale.h"

/* One placeholder is like another, but the copy's record repeats the reason for it. */
static uint64_t copy_key(const struct job *job, uint64_t key)
{
	const char *reason = job_record(job->parts.items[0])->reason;

	return reason ? hash_text(key, reason) : key;
}

static enum result copy_step(struct work *work, struct list *files)
{
	const struct record *original = job_record(work->job->parts.items[0]);

	if (!file_copy(files->items[0], work->product))
		return work_cannot_write(work, work->product);
	work->record.reason = original->status == STATUS_SKIPPED ? original->reason : NULL;
	return original->status == STATUS_SKIPPED ? RESULT_SKIPPED : RESULT_MADE;
}

static enum result copy_run(struct work *work)
{
	return link_run(work, copy_step);
}

/* graph/outputs.c gives it the original's name and traits. */
const struct rule copy_rule = {
	.alias = true,
	.key = copy_key,
	.run = copy_run,
};
