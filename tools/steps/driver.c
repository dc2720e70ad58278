#include "steps/driver.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/launcher.h"
#include "state/inputs.h"
#include "steps/preprocessed.h"
#include "steps/stages.h"
#include "steps/stored_output.h"

/* All that the steps after the preprocessor made. Each but the last names content in the store. */
struct product_entry {
	struct digest product, log;
	struct digest host_files; /* stamped, one a line */
	struct digest dated;      /* see stored_dates_keep */
	struct digest positions;  /* of the rows that the log speaks of: see text_positions */
};

static const char *host_obstacle(struct work *work)
{
	struct list words =
		command_words(&work->command, WORDS_OF_COMPILER | WORD_TRIED | WORD_PHASE);
	struct leaks leaks = {0};
	const char *problem = host_step_flags_examine(&words, &leaks);

	work->holds_paths = leaks.host_lines;
	return problem;
}

const char *stepwise_obstacle(struct work *work)
{
	const struct job *job = work->job;

	if (!job->config->steps)
		return "KERNELS_STEPS is 0";
	if (launcher_name(job))
		return format("%s is to see the whole command", launcher_name(job));
	if (job_writes_byproducts(job))
		return "its flags ask for more files than the output";
	if (job->rule->by_host)
		return host_obstacle(work);
	if (nvcc_is_wrapped(job->toolkit))
		return format("%s does more than run nvcc", job->toolkit->nvcc.items[0]);
	if (flags_have(&job->unit->flags, MEANS_REPORT))
		return "a flag asks nvcc for a report of its own";
	return NULL;
}

static bool is_always_ready(const struct task *task)
{
	(void)task;
	return true;
}

static bool host_step_begin(struct task *task)
{
	task->argv = *(const struct list *)task->context;
	return true;
}

enum result host_compile_as_step(struct work *work, const struct list *argv)
{
	static const struct task_kind kind = {
		.ready = is_always_ready, .begin = host_step_begin, .compiles = true};
	enum language language = work->job->unit->language;
	struct tasks tasks = {0};
	struct list words = *argv;
	struct task *task = tasks_add(&tasks, &kind, &words, "host compile");

	task->has_children = true;
	if ((language == LANGUAGE_C || language == LANGUAGE_CXX) &&
	    !job_writes_byproducts(work->job) && !host_obstacle(work) &&
	    !launcher_is_bypassed(&work->environment))
		task_share_host(task, work, argv, work->holds_paths, 0);

	enum result result = tasks_run(&tasks, work, &(struct list){0});
	buffer_add(&work->log, buffer_text(&task->log));
	return result;
}

static const char *ask_for_steps(struct pipeline *pipeline)
{
	struct work *work = pipeline->work;
	struct list argv = command_words(&work->command, WORDS_ALL & ~WORD_PLUMBING);
	struct outcome outcome;

	list_add_all(&argv, "--dryrun", "--keep", "--keep-dir", work->folder, NULL);
	if (!process_run(&argv, &work->environment, &outcome))
		return "nvcc refused its dry run";
	work->dry_run = outcome.output.data;

	const char *problem = steps_parse(&pipeline->steps, outcome.output.data,
	                                  work->job->unit->path, work->folder);
	if (problem)
		return problem;
	if (!steps_maker(&pipeline->steps, work->product))
		return "none of nvcc's steps writes the output";
	if (steps_find(&pipeline->steps, STEP_HOST) && !pipeline_stub_maker(pipeline))
		return "no step writes the stub that the host code includes";
	return NULL;
}

static char *stage_depfile(const struct stage *stage)
{
	return concat(stage->step->output, ".d", NULL);
}

static bool preprocess_begin(struct task *task)
{
	const struct stage *stage = task->context;

	list_extend(&task->argv, &stage->step->argv);
	list_add_all(&task->argv, "-MD", "-MF", stage_depfile(stage), NULL);
	return true;
}

/* Archs often give one text, and comparing it is far quicker than reading its tokens again. */
static struct digest stage_tokens(const struct stage *stage)
{
	const struct pipeline *pipeline = stage->pipeline;

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		const struct stage *other = &pipeline->stages[i];

		if (digest_is_set(other->tokens) && other->text.size == stage->text.size &&
		    memcmp(other->text.data, stage->text.data, stage->text.size) == 0)
			return other->tokens;
	}
	return text_tokens(&stage->text);
}

static bool preprocess_passed(struct task *task)
{
	struct stage *stage = task->context;
	struct steps *steps = &stage->pipeline->steps;

	if (!file_read(stage->step->output, &stage->text)) {
		stage->pipeline->work->advice =
			"the preprocessor wrote nothing; see make kernels-doctor";
		return false;
	}
	stage->tokens = stage_tokens(stage);
	if (text_reads_positions(&stage->text))
		steps->leaks.device_lines = steps->leaks.host_lines = true;
	/* The store puts blanks for the names of temporary files, and must leave the user's alone.
	 */
	if (memmem(buffer_text(&stage->text), stage->text.size, ".cudafe1", strlen(".cudafe1")))
		steps->leaks.file_names = true;
	return true;
}

static const char *preprocess_name(const struct step *step)
{
	for (size_t i = 0; i < step->settings.count; i++) {
		const char *arch = after_prefix(step->settings.items[i], "-D__CUDA_ARCH__=");

		if (arch && *arch)
			return format("preprocess compute_%.*s", (int)strlen(arch) - 1, arch);
	}
	return "preprocess host";
}

static enum result preprocess_all(struct pipeline *pipeline, struct list *files)
{
	static const struct task_kind preprocess = {
		.ready = is_always_ready, .begin = preprocess_begin, .passed = preprocess_passed};
	const struct steps *steps = &pipeline->steps;

	for (size_t i = 0; i < steps->count; i++) {
		struct stage *stage = &pipeline->stages[i];

		if (stage->step->kind != STEP_PREPROCESS)
			continue;
		stage->task = tasks_add(&pipeline->tasks, &preprocess, stage,
		                        preprocess_name(stage->step));
		stage->task->has_children = true;
	}

	enum result result = tasks_run(&pipeline->tasks, pipeline->work, &steps->environment);
	for (size_t i = 0; result == RESULT_MADE && i < steps->count; i++) {
		const char *text = steps->items[i].kind == STEP_PREPROCESS
		                           ? file_text(stage_depfile(&pipeline->stages[i]))
		                           : NULL;
		struct list read = depfile_parse(text ? text : "", WRITTEN_BY_GCC);

		for (size_t j = 0; j < read.count; j++)
			list_add_new(files, read.items[j]);
	}
	return result;
}

static bool bundle_is_ready(const struct task *task)
{
	const struct stage *stage = task->context;

	return pipeline_ended(stage->pipeline, STEP_DEVICE) &&
	       pipeline_ended(stage->pipeline, STEP_ASSEMBLE);
}

static bool bundle_begin(struct task *task)
{
	task->argv = ((const struct stage *)task->context)->step->argv;
	return true;
}

static enum result compile_all(struct pipeline *pipeline)
{
	static const struct task_kind bundle = {.ready = bundle_is_ready, .begin = bundle_begin};
	struct stage *stage = pipeline_stage(pipeline, steps_find(&pipeline->steps, STEP_BUNDLE));

	host_side_add_split(pipeline);
	device_side_add(pipeline);
	ptxas_add(pipeline);
	if (stage)
		stage->task = tasks_add(&pipeline->tasks, &bundle, stage, "fatbinary");
	host_side_add_compile(pipeline);
	return tasks_run(&pipeline->tasks, pipeline->work, &pipeline->steps.environment);
}

/* Whether the product holds the names of the folders that it was made in. */
static bool product_holds_paths(const struct pipeline *pipeline)
{
	const struct steps *steps = &pipeline->steps;

	return steps->leaks.device_lines ||
	       (steps->leaks.host_lines && steps_find(steps, STEP_HOST));
}

static struct digest product_key(const struct pipeline *pipeline, uint64_t needed)
{
	struct digest key = digest_number(pipeline->toolchain, needed);
	bool holds_paths = product_holds_paths(pipeline);

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		const struct stage *stage = &pipeline->stages[i];
		const struct step *step = stage->step;

		if (step->kind == STEP_PREPROCESS) {
			key = holds_paths ? digest_bytes(key, stage->text.data, stage->text.size)
			                  : digest_join(key, stage->tokens);
			continue;
		}
		key = digest_join(
			key, stage_key(stage, step->output ? path_base(step->output) : "check"));
		key = digest_text(key, step->arch ? step->arch : "");
		for (size_t j = 0; step->kind == STEP_BUNDLE && j < step->argv.count; j++)
			key = digest_text(
				key, replaced(step->argv.items[j], pipeline->work->folder, ""));
	}
	return holds_paths ? digest_join(key, folders_digest(pipeline->work->job)) : key;
}

static struct digest product_positions(const struct pipeline *pipeline, struct buffer *log)
{
	struct digest positions = NO_DIGEST;

	for (size_t i = 0; i < pipeline->steps.count; i++)
		positions = text_positions(positions, &pipeline->stages[i].text, buffer_text(log));
	return positions;
}

/* After a new comment, this spares every step but the preprocessor. */
static bool product_restore(struct pipeline *pipeline, struct digest key, struct buffer *log)
{
	const struct store *store = &pipeline->store;
	struct product_entry entry;
	struct stamped files = {0};
	struct list dated = {0};

	if (!store_find(store, key, &entry, sizeof(entry)) || !store_fetch(store, entry.log, log) ||
	    !digest_equal(entry.positions, product_positions(pipeline, log)) ||
	    !stored_files_hold(store, entry.host_files, &files) ||
	    !stored_dates_hold(store, entry.dated, &dated) ||
	    !store_fetch_file(store, entry.product, pipeline->work->product)) {
		buffer_free(log);
		return false;
	}
	for (size_t i = 0; i < files.count; i++)
		list_add(&pipeline->host_files, files.items[i].path);
	pipeline->work->record.dated = dated;
	return true;
}

static void product_keep(const struct pipeline *pipeline, struct digest key, struct buffer *log)
{
	const struct store *store = &pipeline->store;
	const struct job *job = pipeline->work->job;
	struct stamped files = {0};

	/* Its key is of the preprocessed text, which does not show what the assembler read. */
	if (assembler_files(job).count || inputs_were_edited(job, &pipeline->host_files))
		return;
	for (size_t i = 0; i < pipeline->host_files.count; i++)
		stamped_add(&files, pipeline->host_files.items[i],
		            stamp_take(pipeline->host_files.items[i]));

	struct product_entry entry = {store_keep_file(store, pipeline->work->product),
	                              store_keep(store, log), stored_files_keep(store, &files),
	                              stored_dates_keep(store, &pipeline->work->record.dated),
	                              product_positions(pipeline, log)};
	store_put(store, key, &entry, sizeof(entry));
}

/* Adds what the tasks from `first` on printed. */
static void collect_logs(const struct pipeline *pipeline, size_t first, struct buffer *log)
{
	for (size_t i = first; i < pipeline->tasks.count; i++)
		buffer_add(log, buffer_text(&pipeline->tasks.items[i]->log));
}

static void note_steps(const struct pipeline *pipeline)
{
	struct work *work = pipeline->work;

	for (size_t i = 0; i < pipeline->tasks.count; i++) {
		const struct task *task = pipeline->tasks.items[i];

		if (task->reused || (task->argv.count && !task->cancelled))
			journal_add(
				&work->journal,
				(struct journal_step){task->name, task->duration, task->reused});
	}
	work->spared = !pipeline->compiled_device || pipeline->partial;
	work->only_restored =
		!pipeline->compiled_device && !pipeline->compiled_host && !pipeline->assembled;
	work->holds_paths = product_holds_paths(pipeline);
	work->record.partial = pipeline->partial ? work->job->config->only.key : 0;
	if (pipeline->compared && work->only_restored)
		work->journal.note = "device code unchanged";
}

const char *stepwise_compile(struct work *work, uint64_t needed, struct list *files,
                             enum result *result)
{
	const struct job *job = work->job;
	struct pipeline pipeline = {.work = work, .store = job_store(job)};
	const char *problem = ask_for_steps(&pipeline);
	struct buffer log = {0};

	if (problem)
		return problem;
	pipeline.toolchain = toolchain_digest(work);
	/* clang names a lambda by its position, and has warnings that go by the layout of the code.
	 */
	pipeline.steps.leaks.host_lines |= job->toolkit->host_family != HOST_GCC;
	pipeline.stages = allocate(pipeline.steps.count * sizeof(*pipeline.stages));
	for (size_t i = 0; i < pipeline.steps.count; i++)
		pipeline.stages[i] =
			(struct stage){.pipeline = &pipeline, .step = &pipeline.steps.items[i]};
	work->shown = command_words(&work->command, WORDS_ALL);

	*result = preprocess_all(&pipeline, files);
	struct buffer early = pipeline.steps.warnings;
	size_t preprocessors = pipeline.tasks.count;
	collect_logs(&pipeline, 0, &early);

	struct digest key = *result == RESULT_MADE ? product_key(&pipeline, needed) : NO_DIGEST;
	if (*result == RESULT_MADE && !product_restore(&pipeline, key, &log)) {
		*result = compile_all(&pipeline);
		if (*result == RESULT_MADE && !device_side_agrees(&pipeline))
			return "its archs differ in the first name that they define";
		collect_logs(&pipeline, preprocessors, &log);
		if (*result == RESULT_MADE && !pipeline.partial)
			product_keep(&pipeline, key, &log);
	}
	buffer_add(&work->log, buffer_text(&early));
	buffer_add(&work->log, buffer_text(&log));
	for (size_t i = 0; i < pipeline.host_files.count; i++)
		list_add_new(files, pipeline.host_files.items[i]);
	note_steps(&pipeline);
	return NULL;
}
