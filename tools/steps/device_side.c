#include "steps/device_side.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "steps/front.h"
#include "steps/partial.h"
#include "steps/preprocessed.h"
#include "steps/share.h"

/*
 * A comparison costs a run of the front end, which takes three to seven times as long as the
 * preprocessor. So it pays where cicc took much longer than that, or wrote much for its input.
 */
enum { SLOW_MS = 1000, SLOW_TIMES_PREPROCESSOR = 8, TEXT_BYTES_PER_PTX_BYTE = 8 };

struct cubin_entry {
	struct digest cubin, log;
};

static struct pipeline *pipeline_of(const struct front *front)
{
	return front->stage->pipeline;
}

/* A file of one of the front's runs of cicc. */
static char *front_file(const struct front *front, const char *run, const char *extension)
{
	return work_file(pipeline_of(front)->work,
	                 concat("kmk-", run, ".", front->stage->step->arch, extension, NULL));
}

static bool makes_host_stub(const struct front *front)
{
	return front->stage->step == pipeline_stub_maker(pipeline_of(front));
}

static bool reads_module_id(const struct front *front)
{
	return steps_find(&pipeline_of(front)->steps, STEP_SPLIT);
}

static struct digest module_id_digest(const struct front *front)
{
	struct buffer id = front_module_id(front);

	return id.size ? digest_bytes(NO_DIGEST, id.data, id.size) : NO_DIGEST;
}

/* Without a host side, nvcc has one arch make the id for all. Each makes its own, so none waits. */
static struct list with_module_id(const struct front *front, const char *path)
{
	const struct step *step = front->stage->step;
	struct list argv = {0};

	for (size_t i = 0; i < step->argv.count; i++) {
		const char *word = step->argv.items[i];

		if (equal(word, "--module_id_file_name") && !reads_module_id(front) &&
		    !step->makes_module_id)
			list_add(&argv, "--gen_module_id_file");
		list_add(&argv, word == step->module_id ? path : word);
	}
	return argv;
}

static const char *own_module_id(const struct front *front)
{
	const struct step *step = front->stage->step;

	return reads_module_id(front) || step->makes_module_id ? step->module_id
	                                                       : front_file(front, "own", ".id");
}

/* With -lto cicc stops after its front end. That IR is only compared, and never compiled. */
static bool begin_front_end(struct task *task, const char *run, const struct buffer *text,
                            const char *arch, const struct buffer *module_id)
{
	const struct front *front = task->subject;
	const struct step *step = front->stage->step;
	struct list argv = with_module_id(front, front_file(front, run, ".id"));

	for (size_t i = 0; i < argv.count; i++) {
		const char *word = argv.items[i], *option = i ? argv.items[i - 1] : "";

		if (word == step->input)
			word = front_file(front, run, ".ii");
		else if (word == step->output)
			word = front_file(front, run, ".ir");
		else if (word == step->stub)
			word = front_file(front, run, ".stub");
		else if (one_of(option, "--gen_c_file_name --gen_device_file_name"))
			word = front_file(front, run, option + 1);
		else if (equal(option, "-arch"))
			word = concat("compute_", arch, NULL);
		list_add(&task->argv, word);
	}
	list_add(&task->argv, "-lto");
	return pipeline_write(pipeline_of(front), front_file(front, run, ".ii"), text) &&
	       (!reads_module_id(front) ||
	        pipeline_write(pipeline_of(front), front_file(front, run, ".id"), module_id));
}

/* NO_DIGEST if that run left no IR. */
static struct digest ir_key(const struct front *front, const char *run)
{
	struct digest key = digest_text(stage_key(front->stage, "ir"), front->history.arch);
	struct buffer ir = {0};

	file_read(front_file(front, run, ".ir"), &ir);
	key = ir.size ? digest_bytes(key, ir.data, ir.size) : NO_DIGEST;
	buffer_free(&ir);
	return key;
}

/* Lets the host side start, on the stub of a front end or of the store. */
static void offer_stub(struct front *front, const char *path)
{
	struct pipeline *pipeline = pipeline_of(front);

	if (!makes_host_stub(front) || pipeline->stub_is_ready)
		return;

	const char *copy = pipeline_host_file(pipeline, front->stage->step->stub);
	struct buffer stub = stub_read(path);
	pipeline->stub_is_ready = stub.size && make_folders(path_folder(copy)) &&
	                          file_write(copy, stub.data, stub.size);
	buffer_free(&stub);
}

static bool compare_new_is_ready(const struct task *task)
{
	const struct front *front = task->subject;

	return !front->twin || front->twin->stage->task->state == TASK_ENDED;
}

/* It runs beside cudafe++, on the guess that the module id is the last one. */
static bool compare_new_begin(struct task *task)
{
	struct front *front = task->subject;
	const struct pipeline *pipeline = pipeline_of(front);
	struct buffer module_id = {0};

	if (pipeline->work->job->config->only.count ||
	    list_has(&front->stage->step->argv, "-lto") || !history_load(front) ||
	    front_find(front, front->history.module_id) ||
	    !store_fetch(&pipeline->store, front->history.module_id, &module_id))
		return true;

	struct buffer text = front_comparable_text(front);
	bool written = begin_front_end(task, "new", &text, front->history.arch, &module_id);
	buffer_free(&text);
	return written;
}

static bool take_by_ir(struct front *front)
{
	struct digest result;

	front->found_by_ir =
		store_find(&pipeline_of(front)->store, front->ir, &result, sizeof(result)) &&
		front_take(front, result) && only_front_end_spoke(buffer_text(&front->log));
	front->found = front->found_by_ir;
	return front->found;
}

static bool leave_kernels_out(struct front *front)
{
	struct pipeline *pipeline = pipeline_of(front);
	struct work *work = pipeline->work;
	struct buffer text =
		partial_text(&front->text, &work->job->config->only, &work->record.matched);

	if (!text.size)
		return true;
	front->partial = pipeline->partial = true;
	front_set_text(front, text);
	front_find(front, module_id_digest(front));
	return pipeline_write(pipeline, front->stage->step->input, &text);
}

static bool compare_old_is_ready(const struct task *task)
{
	const struct front *front = task->subject;

	return front->compare_new->state == TASK_ENDED &&
	       pipeline_ended(pipeline_of(front), STEP_SPLIT);
}

/* A clean build runs no front end, so the IR of its text is made when an edit first asks for it. */
static bool compare_old_begin(struct task *task)
{
	struct front *front = task->subject;
	const struct pipeline *pipeline = pipeline_of(front);
	struct buffer text = {0}, module_id = front_module_id(front);

	if (front_find(front, module_id_digest(front)))
		return true;
	if (pipeline->work->job->config->only.count)
		return leave_kernels_out(front);
	if (!task_passed(front->compare_new) ||
	    !digest_equal(front->history.module_id, module_id_digest(front)))
		return true;
	front->ir = ir_key(front, "new");
	offer_stub(front, front_file(front, "new", ".stub"));
	if (!digest_is_set(front->ir) || take_by_ir(front) ||
	    !store_fetch(&pipeline->store, front->history.text, &text) || !text.size)
		return true;

	bool written = begin_front_end(task, "old", &text, front->history.arch, &module_id);
	buffer_free(&text);
	return written;
}

static bool compare_old_passed(struct task *task)
{
	struct front *front = task->subject;
	struct digest key = ir_key(front, "old");

	if (digest_is_set(key))
		store_put(&pipeline_of(front)->store, key, &front->history.result,
		          sizeof(struct digest));
	take_by_ir(front);
	return true;
}

static struct digest log_positions(const struct front *front, struct buffer *log)
{
	return text_positions(NO_DIGEST, &front->text, buffer_text(log));
}

static struct digest text_bytes(const struct front *front)
{
	return digest_bytes(NO_DIGEST, front->text.data, front->text.size);
}

/* Whether the diagnostics and the stub at hand have this text's line numbers, where those show. */
static bool positions_hold(struct front *front)
{
	bool stub_shows = makes_host_stub(front) && pipeline_of(front)->steps.leaks.host_lines;

	if (front->found_by_ir)
		return front->keeps_lines ||
		       (!stub_shows && !front->compare_new->child.outcome.output.size);
	return digest_equal(front->entry.positions, log_positions(front, &front->log)) &&
	       (!stub_shows || digest_equal(front->entry.bytes, text_bytes(front)));
}

static bool refresh_is_ready(const struct task *task)
{
	return ((const struct front *)task->subject)->compare_old->state == TASK_ENDED;
}

static bool refresh_begin(struct task *task)
{
	struct front *front = task->subject;
	struct buffer module_id = front_module_id(front);

	if (!front->found || positions_hold(front))
		return true;
	front->found = only_front_end_spoke(buffer_text(&front->log));
	return !front->found ||
	       begin_front_end(task, "fresh", &front->text, front->stage->step->arch, &module_id);
}

/* Stores what the step's files hold now, as the result for this text. */
static void keep_result(struct front *front, struct buffer *log)
{
	const struct pipeline *pipeline = pipeline_of(front);
	const struct step *step = front->stage->step;
	struct device_entry entry = {
		.ptx = store_keep(&pipeline->store, &front->ptx),
		.stub = reads_module_id(front)
	                        ? pipeline_keep_named(pipeline, step->stub, step->stub)
	                        : NO_DIGEST,
		.module_id = store_keep_file(&pipeline->store, own_module_id(front)),
		.log = store_keep(&pipeline->store, log),
		.positions = log_positions(front, log),
		/* A stub from the text without lines is as good as one with lines that have moved.
	         */
		.bytes = front->found_by_ir && !front->keeps_lines && !task_passed(front->refresh)
	                         ? NO_DIGEST
	                         : text_bytes(front),
	};

	front->stage->key = front_key(front, step->arch, module_id_digest(front));
	store_put(&pipeline->store, front->stage->key, &entry, sizeof(entry));
}

static void keep_history(const struct front *front, bool compared)
{
	const struct store *store = &pipeline_of(front)->store;
	struct buffer module_id = front_module_id(front);
	struct history_entry history = {.module_id = store_keep(store, &module_id),
	                                .result = front->stage->key};

	snprintf(history.arch, sizeof(history.arch), "%s",
	         compared ? front->history.arch : front->stage->step->arch);
	if (!compared) {
		struct buffer text = front_comparable_text(front);

		history.text = store_keep(store, &text);
		buffer_free(&text);
	}
	history_save(front, &history);
}

/* Of the stub and the module id, a host side needs the first, and a bundle of archs the second. */
static bool restore_side_file(const struct front *front)
{
	const struct pipeline *pipeline = pipeline_of(front);
	const char *stub = front->stage->step->stub;

	if (reads_module_id(front))
		return pipeline_fetch_named(pipeline, front->entry.stub, stub, stub);
	return !stub ||
	       store_fetch_file(&pipeline->store, front->entry.module_id, own_module_id(front));
}

/* Takes those two and the diagnostics from a front end that has just read this very text. */
static bool renew_entry(struct front *front)
{
	const struct pipeline *pipeline = pipeline_of(front);
	const struct task *task = front->refresh->argv.count ? front->refresh : front->compare_new;
	const char *run = task == front->refresh ? "fresh" : "new",
		   *stub = front_file(front, run, ".stub");

	front->entry.stub =
		reads_module_id(front) ? pipeline_keep_named(pipeline, stub, stub) : NO_DIGEST;
	front->entry.module_id = store_keep_file(&pipeline->store, front_file(front, run, ".id"));
	front->log = task->child.outcome.output;
	return !task->failed;
}

/* Puts the files of a result that was found where cicc would have put them. */
static bool restore_result(struct front *front)
{
	bool renews = front->found_by_ir || front->refresh->argv.count;

	if ((renews && !renew_entry(front)) || !restore_side_file(front) ||
	    !file_write(front->stage->step->output, front->ptx.data, front->ptx.size))
		return false;
	if (renews)
		keep_result(front, &front->log);
	if (front->found_by_ir)
		keep_history(front, true);
	return true;
}

static void conclude_front(struct front *front)
{
	struct work *work = pipeline_of(front)->work;

	if (front->partial)
		partial_matches(&front->ptx, &work->job->config->only, &work->record.matched);
	offer_stub(front, front->stage->step->stub);
	buffer_free(&front->ptx);
}

static bool compile_is_ready(const struct task *task)
{
	return ((const struct front *)task->subject)->refresh->state == TASK_ENDED;
}

static bool compile_begin(struct task *task)
{
	struct front *front = task->subject;
	struct pipeline *pipeline = pipeline_of(front);

	pipeline->undecided--;
	task->reused = front->found && restore_result(front);
	if (task->reused) {
		task->log = front->log;
		pipeline->compared = pipeline->compared || front->found_by_ir;
		conclude_front(front);
	} else {
		front->found_by_ir = false;
		task->argv = with_module_id(front, own_module_id(front));
		pipeline->compiled_device = true;
	}
	pipeline_announce(pipeline);
	return true;
}

static bool was_slow(const struct front *front, const struct task *task)
{
	uint64_t spent = task->child.outcome.cpu_ms;
	uint64_t preprocessing = stage_source(front->stage)->task->child.outcome.cpu_ms;

	return (spent >= SLOW_MS && spent >= SLOW_TIMES_PREPROCESSOR * preprocessing) ||
	       front->ptx.size >= front->text.size / TEXT_BYTES_PER_PTX_BYTE;
}

static bool compile_passed(struct task *task)
{
	struct front *front = task->subject;
	bool compared =
		digest_is_set(front->ir) && equal(front->history.arch, front->stage->step->arch);

	buffer_free(&front->ptx);
	file_read(front->stage->step->output, &front->ptx);
	keep_result(front, &task->log);
	if (compared)
		store_put(&pipeline_of(front)->store, front->ir, &front->stage->key,
		          sizeof(struct digest));
	if (!front->partial && was_slow(front, task))
		keep_history(front, compared);
	else if (!front->partial && digest_is_set(front->history.result))
		history_save(front, &(struct history_entry){0});
	conclude_front(front);
	return true;
}

static bool assemble_is_ready(const struct task *task)
{
	return stage_source(task->subject)->task->state == TASK_ENDED;
}

static bool assemble_begin(struct task *task)
{
	struct stage *stage = task->subject;
	struct pipeline *pipeline = stage->pipeline;
	struct buffer ptx = {0};
	const char *output = stage->step->output;
	struct cubin_entry entry;

	file_read(stage->step->input, &ptx);
	stage->key = digest_bytes(
		digest_text(stage_key(stage, "cubin"), output ? stage->step->arch : ""), ptx.data,
		ptx.size);
	buffer_free(&ptx);
	task->reused = store_find(&pipeline->store, stage->key, &entry, sizeof(entry)) &&
	               (!output || store_fetch_file(&pipeline->store, entry.cubin, output)) &&
	               store_fetch(&pipeline->store, entry.log, &task->log);
	if (!task->reused) {
		task->argv = stage->step->argv;
		pipeline->assembled = true;
		pipeline_announce(pipeline);
	}
	return true;
}

static bool assemble_passed(struct task *task)
{
	const struct stage *stage = task->subject;
	const struct store *store = &stage->pipeline->store;
	struct cubin_entry entry = {
		stage->step->output ? store_keep_file(store, stage->step->output) : NO_DIGEST,
		store_keep(store, &task->log)};

	store_put(store, stage->key, &entry, sizeof(entry));
	return true;
}

static struct front *front_add(struct stage *stage)
{
	static const struct task_kind compare_new = {compare_new_is_ready, compare_new_begin, NULL,
	                                             true},
				      compare_old = {compare_old_is_ready, compare_old_begin,
	                                             compare_old_passed, true},
				      refresh = {refresh_is_ready, refresh_begin, NULL, true},
				      compile = {compile_is_ready, compile_begin, compile_passed,
	                                         false};
	struct pipeline *pipeline = stage->pipeline;
	struct front *front = allocate(sizeof(*front));
	const char *arch = concat(" compute_", stage->step->arch, NULL);

	front->stage = stage;
	front_set_text(front, stage_source(stage)->text);
	list_add(&front->archs, stage->step->arch);
	if (!pipeline->steps.leaks.file_names && !list_has(&stage->step->argv, "-lto"))
		share_add_lower_archs(pipeline->work->job, stage->step->arch, &front->archs);
	front->compare_new =
		tasks_add(&pipeline->tasks, &compare_new, front, concat("front end", arch, NULL));
	front->compare_old = tasks_add(&pipeline->tasks, &compare_old, front,
	                               concat("front end of the last text", arch, NULL));
	front->refresh = tasks_add(&pipeline->tasks, &refresh, front,
	                           concat("front end for diagnostics", arch, NULL));
	stage->task = tasks_add(&pipeline->tasks, &compile, front, concat("cicc", arch, NULL));
	pipeline->undecided++;
	return front;
}

/* The device stage with the lowest arch among those that have no tasks yet. */
static struct stage *next_device_stage(const struct pipeline *pipeline)
{
	struct stage *lowest = NULL;

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		struct stage *stage = &pipeline->stages[i];

		if (stage->step->kind == STEP_DEVICE && !stage->task &&
		    (!lowest || strverscmp(stage->step->arch, lowest->step->arch) < 0))
			lowest = stage;
	}
	return lowest;
}

void device_side_add(struct pipeline *pipeline)
{
	static const struct task_kind assemble = {assemble_is_ready, assemble_begin,
	                                          assemble_passed, false};
	struct front *fronts[pipeline->steps.count];
	size_t count = 0;

	for (struct stage *stage; (stage = next_device_stage(pipeline)); count++) {
		struct front *front = fronts[count] = front_add(stage);

		for (size_t i = 0; i < count && !front->twin; i++)
			if (list_has(&front->archs, fronts[i]->stage->step->arch) &&
			    digest_equal(front->content, fronts[i]->content))
				front->twin = fronts[i];
	}
	for (size_t i = 0; i < pipeline->steps.count; i++) {
		struct stage *stage = &pipeline->stages[i];

		if (stage->step->kind == STEP_ASSEMBLE)
			stage->task = tasks_add(
				&pipeline->tasks, &assemble, stage,
				stage->step->arch ? concat("ptxas sm_", stage->step->arch, NULL)
						  : "ptxas check");
	}
}

bool device_side_agrees(const struct pipeline *pipeline)
{
	const char *first = NULL;

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		const struct stage *stage = &pipeline->stages[i];
		const char *id = stage->step->kind == STEP_DEVICE
		                         ? file_text(own_module_id(stage->task->subject))
		                         : NULL;

		if (id && first && !equal(id, first))
			return false;
		first = first ? first : id;
	}
	return true;
}
