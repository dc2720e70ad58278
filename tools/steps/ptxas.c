/*
 * The task that turns PTX into a cubin. ptxas gets no threads of our own, even on idle cores: with
 * them it orders the symbols of some sources otherwise, as of one that calls printf.
 */
#include <string.h>

#include "base/file.h"
#include "steps/stages.h"

struct cubin_entry {
	struct digest cubin, log;
};

/* The sources that lines such as `.file 1 "k.cu"` name. ptxas looks at each, escapes and all. */
static struct list line_table_files(const struct buffer *ptx)
{
	static const char directive[] = "\n\t.file\t";
	struct list files = {0};

	for (const char *at = ptx->data; at && (at = strstr(at, directive));) {
		const char *end = strchrnul(++at, '\n');
		const char *open = memchr(at, '"', (size_t)(end - at));
		const char *close = memrchr(at, '"', (size_t)(end - at));

		if (open && close > open)
			list_add(&files, copy_span(open + 1, (size_t)(close - open) - 1));
	}
	return files;
}

/* Also notes those sources in the job's record. */
static struct digest cubin_key(const struct stage *stage, const struct buffer *ptx)
{
	struct digest key = digest_text(stage_key(stage, "cubin"),
	                                stage->step->output ? stage->step->arch : "");
	struct list files = stage->step->output ? line_table_files(ptx) : (struct list){0};

	for (size_t i = 0; i < files.count; i++)
		list_add_new(&stage->pipeline->work->record.dated, files.items[i]);
	if (files.count)
		key = digest_number(key, provenance_hash(&files));
	return digest_bytes(key, ptx->data, ptx->size);
}

static bool ptxas_is_ready(const struct task *task)
{
	return stage_source(task->context)->task->state == TASK_ENDED;
}

static bool ptxas_begin(struct task *task)
{
	struct stage *stage = task->context;
	struct pipeline *pipeline = stage->pipeline;
	const char *output = stage->step->output;
	struct buffer ptx = {0};
	struct cubin_entry entry;

	file_read(stage->step->input, &ptx);
	stage->key = cubin_key(stage, &ptx);
	bool reads_sources = line_table_files(&ptx).count;
	buffer_free(&ptx);
	task->reused = store_find(&pipeline->store, stage->key, &entry, sizeof(entry)) &&
	               (!output || store_fetch_file(&pipeline->store, entry.cubin, output)) &&
	               store_fetch(&pipeline->store, entry.log, &task->log);
	if (!task->reused) {
		task->argv = stage->step->argv;
		if (output && !reads_sources)
			task_share(task, pipeline->work, stage->step->input, false);
		pipeline->assembled = true;
		pipeline_announce(pipeline);
	}
	return true;
}

static bool ptxas_passed(struct task *task)
{
	const struct stage *stage = task->context;
	const struct store *store = &stage->pipeline->store;
	struct cubin_entry entry = {
		stage->step->output ? store_keep_file(store, stage->step->output) : NO_DIGEST,
		store_keep(store, &task->log)};

	store_put(store, stage->key, &entry, sizeof(entry));
	return true;
}

void ptxas_add(struct pipeline *pipeline)
{
	static const struct task_kind kind = {.ready = ptxas_is_ready,
	                                      .begin = ptxas_begin,
	                                      .passed = ptxas_passed,
	                                      .compiles = true};

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		struct stage *stage = &pipeline->stages[i];
		const char *arch = stage->step->arch;

		if (stage->step->kind == STEP_ASSEMBLE)
			stage->task =
				tasks_add(&pipeline->tasks, &kind, stage,
			                  arch ? concat("ptxas sm_", arch, NULL) : "ptxas check");
	}
}
