/* C or Rust source that holds the images. */
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/version.h"
#include "rule/embed_c.h"
#include "rule/embed_rust.h"
#include "rule/kinds.h"
#include "rule/link.h"
#include "state/stale.h"

/* Generated source names the images by their full paths, and says why each skipped one is. */
static uint64_t embed_key(const struct job *job, uint64_t key)
{
	key = hash_text(hash_text(key, KMK_VERSION), path_absolute(job->config->build));
	for (size_t i = 0; i < job->parts.count; i++) {
		const char *reason = job_record(job->parts.items[i])->reason;

		key = hash_text(key, reason ? reason : "");
	}
	for (size_t i = 0; i < job->absent_parts.count; i++)
		key = hash_text(hash_text(key, job->absent_parts.items[i]->file),
		                job->absent_parts.items[i]->skip);
	return key;
}

static enum result embed_step(struct work *work, struct list *files)
{
	const struct job *job = work->job;
	struct embedding embedding = embedding_of(job);
	struct buffer text = {0};

	(void)files;
	work_announce(work, NULL);
	if (ends_with(job->file, ".h"))
		embed_c_header(&embedding, &text);
	else if (ends_with(job->file, ".c"))
		embed_c_source(&embedding, &text);
	else
		embed_rust(&embedding, &text);
	return file_write(work->product, text.data, text.size)
	               ? RESULT_MADE
	               : work_cannot_write(work, work->product);
}

static enum result embed_run(struct work *work)
{
	return link_run(work, embed_step);
}

const struct rule embed_rule = {
	.verb = "EMBED",
	.by_host = true,
	.key = embed_key,
	.run = embed_run,
};
