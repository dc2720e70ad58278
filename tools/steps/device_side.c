/*
 * The tasks that turn one arch's preprocessed text into PTX. Each has a section below, in this
 * order. Only a source that was slow last time has a baseline, and without one 1 to 4 do nothing.
 *
 *   1 new_ir      the front end on this text, guessing the baseline's module id
 *   2 old_ir      the front end on the baseline's text, if its IR is not known yet
 *   3 early_cicc  on an idle core: all of cicc, with the same guess, in case 5 finds nothing
 *   4 stub        once cudafe++ has confirmed the guess, the stub of 1 starts the host side
 *   5 lookup      finds PTX by the tokens or by the IR; the front end renews moved diagnostics
 *   6 cicc        takes the result of 5 or 3, or runs nvcc's own command
 */
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "steps/preprocessed.h"
#include "steps/stages.h"

struct device_side {
	struct pipeline *pipeline;
	const struct step *step;
	struct ptx_query query;
	const struct device_side *leader; /* a lower arch of this job with the same text, or NULL */
	struct task *new_ir, *old_ir, *early_cicc, *stub, *lookup, *cicc;

	struct digest ir; /* the key under which this text's IR leads to a result */
	bool found_by_ir;
	bool partial;          /* KERNELS_ONLY changed the text */
	struct list also_keep; /* see partial_review */
};

/* What the tasks share: cicc's files and commands. */

/* A file of one run of the front end, which is "new", "old" or "fresh". */
static char *run_file(const struct device_side *side, const char *run, const char *extension)
{
	return work_file(side->pipeline->work,
	                 concat("kmk-", run, ".", side->step->arch, extension, NULL));
}

static bool makes_host_stub(const struct device_side *side)
{
	return side->step == pipeline_stub_maker(side->pipeline);
}

static bool reads_module_id(const struct device_side *side)
{
	return steps_find(&side->pipeline->steps, STEP_SPLIT);
}

/* The one that cudafe++ made; empty where cicc makes its own. */
static struct buffer read_module_id(const struct device_side *side)
{
	struct buffer id = {0};

	if (reads_module_id(side))
		file_read(side->step->module_id, &id);
	return id;
}

static struct digest module_id_digest(const struct device_side *side)
{
	struct buffer id = read_module_id(side);

	return id.size ? digest_bytes(NO_DIGEST, id.data, id.size) : NO_DIGEST;
}

static bool guess_held(const struct device_side *side)
{
	return digest_equal(side->query.baseline.module_id, module_id_digest(side));
}

/* Without a host side, nvcc has one arch make the id for all. Each makes its own, so none waits. */
static const char *own_module_id(const struct device_side *side)
{
	return reads_module_id(side) || side->step->makes_module_id ? side->step->module_id
	                                                            : run_file(side, "own", ".id");
}

static struct list cicc_argv(const struct device_side *side, const char *module_id)
{
	const struct step *step = side->step;
	struct list argv = {0};

	for (size_t i = 0; i < step->argv.count; i++) {
		const char *word = step->argv.items[i];

		if (equal(word, "--module_id_file_name") && !reads_module_id(side) &&
		    !step->makes_module_id)
			list_add(&argv, "--gen_module_id_file");
		list_add(&argv, word == step->module_id ? module_id : word);
	}
	return argv;
}

static void share_cicc(struct task *task, const char *input)
{
	const struct pipeline *pipeline = ((const struct device_side *)task->context)->pipeline;

	task_share(task, pipeline->work, input, pipeline->steps.leaks.device_lines);
}

/* With -lto cicc stops after its front end. That IR is only compared, and never compiled. */
static bool begin_front_end(struct task *task, const char *run, const struct buffer *text,
                            const char *arch, const struct buffer *module_id)
{
	const struct device_side *side = task->context;
	const struct step *step = side->step;
	struct list argv = cicc_argv(side, run_file(side, run, ".id"));

	for (size_t i = 0; i < argv.count; i++) {
		const char *word = argv.items[i], *option = i ? argv.items[i - 1] : "";

		if (word == step->input)
			list_add(&task->argv, "-lto");
		if (word == step->input)
			word = run_file(side, run, ".cpp1.ii");
		else if (word == step->output)
			word = run_file(side, run, ".ir");
		else if (word == step->stub)
			word = run_file(side, run, ".stub");
		else if (one_of(option, "--gen_c_file_name --gen_device_file_name"))
			word = run_file(side, run, option + 1);
		else if (equal(option, "-arch"))
			word = concat("compute_", arch, NULL);
		list_add(&task->argv, word);
	}
	share_cicc(task, run_file(side, run, ".cpp1.ii"));
	return pipeline_write(side->pipeline, run_file(side, run, ".cpp1.ii"), text) &&
	       (!reads_module_id(side) ||
	        pipeline_write(side->pipeline, run_file(side, run, ".id"), module_id));
}

/* NO_DIGEST if that run left no IR. */
static struct digest ir_key(const struct device_side *side, const char *run)
{
	struct digest key =
		digest_text(stage_key(side->query.stage, "ir"), side->query.baseline.arch);
	struct buffer ir = {0};

	file_read(run_file(side, run, ".ir"), &ir);
	key = ir.size ? digest_bytes(key, ir.data, ir.size) : NO_DIGEST;
	buffer_free(&ir);
	return key;
}

/* Lets the host side start, on the stub of a front end, of cicc or of the store. */
static void offer_stub(const struct device_side *side, const char *path)
{
	struct pipeline *pipeline = side->pipeline;

	if (!makes_host_stub(side) || pipeline->stub_is_ready)
		return;

	const char *copy = pipeline_host_file(pipeline, side->step->stub);
	struct buffer stub = stub_read(path);
	pipeline->stub_is_ready = stub.size && make_folders(path_folder(copy)) &&
	                          file_write(copy, stub.data, stub.size);
	buffer_free(&stub);
}

/* KERNELS_ONLY, if it is to leave kernels out of this compile; else NULL. */
static const struct only *kernels_only(const struct device_side *side)
{
	const struct work *work = side->pipeline->work;

	return work->job->config->only.count && !work->whole ? &work->job->config->only : NULL;
}

/* 1. new_ir */

static bool new_ir_is_ready(const struct task *task)
{
	const struct device_side *side = task->context;

	return !side->leader || side->leader->cicc->state == TASK_ENDED;
}

static bool new_ir_begin(struct task *task)
{
	struct device_side *side = task->context;
	struct ptx_query *query = &side->query;
	struct buffer module_id = {0};

	if (kernels_only(side) || list_has(&side->step->argv, "-lto") || !baseline_load(query) ||
	    query_find(query, query->baseline.module_id) ||
	    !store_fetch(&side->pipeline->store, query->baseline.module_id, &module_id))
		return true;

	struct buffer text = query_comparable_text(query);
	bool written = begin_front_end(task, "new", &text, query->baseline.arch, &module_id);
	buffer_free(&text);
	return written;
}

static bool new_ir_passed(struct task *task)
{
	struct device_side *side = task->context;

	side->ir = ir_key(side, "new");
	return true;
}

/* 2. old_ir. A clean build runs no front end, so that IR is made when an edit first asks for it. */

static bool old_ir_is_ready(const struct task *task)
{
	return ((const struct device_side *)task->context)->new_ir->state != TASK_WAITING;
}

static bool old_ir_begin(struct task *task)
{
	const struct device_side *side = task->context;
	const struct store *store = &side->pipeline->store;
	const struct baseline_entry *baseline = &side->query.baseline;
	struct buffer text = {0}, module_id = {0};
	struct digest result;
	bool is_needed =
		side->new_ir->state != TASK_ENDED ||
		(digest_is_set(side->ir) && !store_find(store, side->ir, &result, sizeof(result)));

	if (!is_needed || !store_fetch(store, baseline->module_id, &module_id) ||
	    !store_fetch(store, baseline->text, &text) || !text.size)
		return true;

	bool written = begin_front_end(task, "old", &text, baseline->arch, &module_id);
	buffer_free(&text);
	return written;
}

static bool old_ir_passed(struct task *task)
{
	const struct device_side *side = task->context;
	struct digest key = ir_key(side, "old");

	if (digest_is_set(key))
		store_put(&side->pipeline->store, key, &side->query.baseline.result,
		          sizeof(struct digest));
	return true;
}

/* 3. early_cicc. It writes the step's own files, so 6 waits for its end even if it is cancelled. */

static bool early_cicc_is_ready(const struct task *task)
{
	const struct task *new_ir = ((const struct device_side *)task->context)->new_ir;

	return new_ir->argv.count && !new_ir->failed;
}

static bool early_cicc_begin(struct task *task)
{
	const struct device_side *side = task->context;

	task->argv = cicc_argv(side, reads_module_id(side) ? run_file(side, "new", ".id")
	                                                   : own_module_id(side));
	return true;
}

/* 4. stub */

static bool stub_is_ready(const struct task *task)
{
	const struct device_side *side = task->context;

	return side->new_ir->state == TASK_ENDED && pipeline_ended(side->pipeline, STEP_SPLIT);
}

static bool stub_begin(struct task *task)
{
	struct device_side *side = task->context;

	if (task_passed(side->new_ir) && guess_held(side)) {
		offer_stub(side, run_file(side, "new", ".stub"));
	} else {
		side->ir = NO_DIGEST;
		task_cancel(side->early_cicc);
	}
	return true;
}

/* 5. lookup */

static bool lookup_is_ready(const struct task *task)
{
	const struct device_side *side = task->context;

	return side->stub->state == TASK_ENDED && side->old_ir->state == TASK_ENDED;
}

static void find_by_ir(struct device_side *side)
{
	struct ptx_query *query = &side->query;
	struct digest result;

	query->found = side->found_by_ir =
		digest_is_set(side->ir) &&
		store_find(&side->pipeline->store, side->ir, &result, sizeof(result)) &&
		query_take(query, result) && only_front_end_spoke(&query->log);
}

static bool leave_kernels_out(struct device_side *side)
{
	struct ptx_query *query = &side->query;
	const struct only *only = kernels_only(side);

	/* With -lto there is no PTX, in which partial_review could read the symbols. */
	if (only->needs_symbols && list_has(&side->step->argv, "-lto"))
		return true;

	struct buffer text = partial_text(&stage_source(query->stage)->text, only, &side->also_keep,
	                                  &side->pipeline->work->record.matched);
	if (!text.size)
		return true;
	side->partial = side->pipeline->partial = true;
	query_set_text(query, text);
	query_find(query, module_id_digest(side));
	return pipeline_write(side->pipeline, side->step->input, &text);
}

static struct digest log_positions(const struct device_side *side, struct buffer *log)
{
	return text_positions(NO_DIGEST, &side->query.text, buffer_text(log));
}

static struct digest text_bytes(const struct device_side *side)
{
	return digest_bytes(NO_DIGEST, side->query.text.data, side->query.text.size);
}

static bool stub_lines_show(const struct device_side *side)
{
	return makes_host_stub(side) && side->pipeline->steps.leaks.host_lines;
}

/* Whether the diagnostics and the stub at hand have this text's line numbers, where those show. */
static bool positions_hold(struct device_side *side)
{
	struct ptx_query *query = &side->query;

	if (side->found_by_ir)
		return query->keeps_lines ||
		       (!stub_lines_show(side) && !side->new_ir->child.outcome.output.size);
	return digest_equal(query->entry.positions, log_positions(side, &query->log)) &&
	       (!stub_lines_show(side) || digest_equal(query->entry.bytes, text_bytes(side)));
}

static void announce_cicc(struct device_side *side)
{
	side->found_by_ir = false;
	side->pipeline->compiled_device = true;
	pipeline_announce(side->pipeline);
}

static bool lookup_begin(struct task *task)
{
	struct device_side *side = task->context;
	struct ptx_query *query = &side->query;
	struct buffer module_id = read_module_id(side);

	if (side->partial || !query_find(query, module_id_digest(side))) {
		if (!kernels_only(side))
			find_by_ir(side);
		else if (!leave_kernels_out(side))
			return false;
	}

	bool renews = query->found && !positions_hold(side);
	if (renews && !only_front_end_spoke(&query->log))
		query->found = renews = false;
	if (query->found || side->early_cicc->state == TASK_WAITING)
		task_cancel(side->early_cicc);
	if (!query->found)
		announce_cicc(side);
	return !renews ||
	       begin_front_end(task, "fresh", &query->text, side->step->arch, &module_id);
}

/* 6. cicc */

/* Stores what the step's files hold now, as the result for this text. */
static void keep_result(struct device_side *side, struct buffer *log)
{
	const struct pipeline *pipeline = side->pipeline;
	const struct step *step = side->step;
	struct ptx_query *query = &side->query;
	/* A stub from the text without lines is as good as one with lines that have moved. */
	bool has_lines = !side->found_by_ir || query->keeps_lines || task_passed(side->lookup);
	struct cicc_entry entry = {
		.ptx = store_keep(&pipeline->store, &query->ptx),
		.stub = reads_module_id(side)
	                        ? pipeline_keep_named(pipeline, step->stub, step->stub)
	                        : NO_DIGEST,
		.module_id = store_keep_file(&pipeline->store, own_module_id(side)),
		.log = store_keep(&pipeline->store, log),
		.positions = log_positions(side, log),
		.bytes = has_lines && pipeline->steps.leaks.host_lines ? text_bytes(side)
	                                                               : NO_DIGEST,
	};

	query->stage->key = query_key(query, step->arch, module_id_digest(side));
	store_put(&pipeline->store, query->stage->key, &entry, sizeof(entry));
}

/* Of the stub and the module id, a host side needs the first, and a bundle of archs the second. */
static bool restore_side_file(const struct device_side *side)
{
	const struct cicc_entry *entry = &side->query.entry;
	const char *stub = side->step->stub;

	if (reads_module_id(side))
		return pipeline_fetch_named(side->pipeline, entry->stub, stub, stub);
	return !stub ||
	       store_fetch_file(&side->pipeline->store, entry->module_id, own_module_id(side));
}

/* Takes those two and the diagnostics from a front end that has just read this very text. */
static bool renew_entry(struct device_side *side)
{
	const struct pipeline *pipeline = side->pipeline;
	const struct task *task = side->lookup->argv.count ? side->lookup : side->new_ir;
	const char *run = task == side->lookup ? "fresh" : "new";
	const char *stub = run_file(side, run, ".stub");
	struct ptx_query *query = &side->query;

	query->entry.stub =
		reads_module_id(side) ? pipeline_keep_named(pipeline, stub, stub) : NO_DIGEST;
	query->entry.module_id = store_keep_file(&pipeline->store, run_file(side, run, ".id"));
	query->log = task->child.outcome.output;
	return !task->failed;
}

/* Puts the files of a result that was found where cicc would have put them. */
static bool restore_result(struct device_side *side)
{
	struct ptx_query *query = &side->query;
	bool renews = side->found_by_ir || side->lookup->argv.count;

	if ((renews && !renew_entry(side)) || !restore_side_file(side) ||
	    !file_write(side->step->output, query->ptx.data, query->ptx.size))
		return false;
	if (renews)
		keep_result(side, &query->log);
	if (side->found_by_ir)
		baseline_keep(query, read_module_id(side), true);
	return true;
}

static void conclude_ptx(struct device_side *side)
{
	if (side->partial && partial_review(&side->query.ptx, kernels_only(side), &side->also_keep,
	                                    &side->pipeline->work->record.matched)) {
		task_repeat(side->lookup);
		task_repeat(side->cicc);
		side->query.log = (struct buffer){0};
		side->pipeline->undecided++;
	} else {
		offer_stub(side, side->step->stub);
	}
	buffer_free(&side->query.ptx);
}

/* `run` is the task in which all of cicc ran: 3 or 6. */
static void keep_compiled(struct device_side *side, const struct task *run)
{
	struct ptx_query *query = &side->query;
	bool ir_is_known = digest_is_set(side->ir) && equal(query->baseline.arch, side->step->arch);

	buffer_free(&query->ptx);
	file_read(side->step->output, &query->ptx);
	keep_result(side, &side->cicc->log);
	if (ir_is_known)
		store_put(&side->pipeline->store, side->ir, &query->stage->key,
		          sizeof(struct digest));
	if (!side->partial && query_was_slow(query, run->child.outcome.cpu_ms))
		baseline_keep(query, read_module_id(side), ir_is_known);
	else if (!side->partial && digest_is_set(query->baseline.result))
		baseline_drop(query);
	conclude_ptx(side);
}

static bool cicc_is_ready(const struct task *task)
{
	const struct device_side *side = task->context;

	return side->lookup->state == TASK_ENDED && side->early_cicc->state == TASK_ENDED;
}

static bool cicc_begin(struct task *task)
{
	struct device_side *side = task->context;
	struct pipeline *pipeline = side->pipeline;

	pipeline->undecided--;
	task->reused = side->query.found && restore_result(side);
	if (task->reused) {
		task->log = side->query.log;
		pipeline->compared = pipeline->compared || side->found_by_ir;
		conclude_ptx(side);
		pipeline_announce(pipeline);
		return true;
	}
	announce_cicc(side);
	if (task_passed(side->early_cicc)) {
		task->log = side->early_cicc->child.outcome.output;
		keep_compiled(side, side->early_cicc);
	} else {
		task->argv = cicc_argv(side, own_module_id(side));
		share_cicc(task, side->step->input);
	}
	return true;
}

static bool cicc_passed(struct task *task)
{
	keep_compiled(task->context, task);
	return true;
}

/* Adding the tasks. */

static struct task *device_task_add(struct device_side *side, const struct task_kind *kind,
                                    const char *name)
{
	return tasks_add(&side->pipeline->tasks, kind, side,
	                 concat(name, " compute_", side->step->arch, NULL));
}

static struct device_side *device_side_of(struct stage *stage)
{
	static const struct task_kind new_ir = {.ready = new_ir_is_ready,
	                                        .begin = new_ir_begin,
	                                        .passed = new_ir_passed,
	                                        .compiles = true,
	                                        .may_fail = true};
	static const struct task_kind old_ir = {.ready = old_ir_is_ready,
	                                        .begin = old_ir_begin,
	                                        .passed = old_ir_passed,
	                                        .compiles = true,
	                                        .may_fail = true};
	static const struct task_kind early_cicc = {.ready = early_cicc_is_ready,
	                                            .begin = early_cicc_begin,
	                                            .may_fail = true,
	                                            .speculative = true};
	static const struct task_kind stub = {.ready = stub_is_ready, .begin = stub_begin};
	static const struct task_kind lookup = {.ready = lookup_is_ready,
	                                        .begin = lookup_begin,
	                                        .compiles = true,
	                                        .may_fail = true};
	static const struct task_kind cicc = {.ready = cicc_is_ready,
	                                      .begin = cicc_begin,
	                                      .compiles = true,
	                                      .passed = cicc_passed};
	struct device_side *side = allocate(sizeof(*side));

	*side = (struct device_side){stage->pipeline, stage->step, .query = query_for(stage)};
	side->new_ir = device_task_add(side, &new_ir, "front end");
	side->old_ir = device_task_add(side, &old_ir, "front end of the last text");
	side->early_cicc = device_task_add(side, &early_cicc, "cicc");
	side->stub = device_task_add(side, &stub, "stub");
	side->lookup = device_task_add(side, &lookup, "front end for diagnostics");
	side->cicc = stage->task = device_task_add(side, &cicc, "cicc");
	stage->pipeline->undecided++;
	return side;
}

void device_side_add(struct pipeline *pipeline)
{
	struct device_side *sides[pipeline->steps.count];
	size_t count = 0;

	for (struct stage *stage; (stage = pipeline_next_device_stage(pipeline)); count++) {
		struct device_side *side = sides[count] = device_side_of(stage);

		for (size_t i = 0; i < count && !side->leader; i++)
			if (list_has(&side->query.archs, sides[i]->step->arch) &&
			    digest_equal(side->query.content, sides[i]->query.content))
				side->leader = sides[i];
	}
}

bool device_side_agrees(const struct pipeline *pipeline)
{
	const char *first = NULL;

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		const struct stage *stage = &pipeline->stages[i];
		const char *id = stage->step->kind == STEP_DEVICE
		                         ? file_text(own_module_id(stage->task->context))
		                         : NULL;

		if (id && first && !equal(id, first))
			return false;
		first = first ? first : id;
	}
	return true;
}
