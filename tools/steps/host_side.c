/*
 * The tasks that make an object's host code. nvcc compiles it last, since it includes the device
 * code as data. Here it is compiled to assembly with a gap for that data, so it can run beside the
 * device side, and need not run at all after an edit inside a kernel.
 *
 *   split         cudafe++, unless the store has its result for the host's text
 *   empty_bundle  fatbinary without code, for the C around the data; it waits for a stub
 *   preprocess    the code that split wrote, with that stub and that C
 *   compile       to assembly, unless the store has that for the same tokens
 *   assemble      with the real bundle in the gap
 *   whole         nvcc's own command, if one of the last four did not go well
 */
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/search.h"
#include "run/sccache.h"
#include "steps/preprocessed.h"
#include "steps/stages.h"

/* A line of assembly that marks the gap. No assembler takes it, so it cannot be left in. */
#define DEVICE_CODE_GAP ".kmk_device_code"

struct split_entry {
	struct digest code, module_id, log;
};

struct assembly_entry {
	struct digest assembly, log;
	struct digest positions; /* of the rows that the log speaks of: see text_positions */
};

struct host_side {
	struct pipeline *pipeline;
	struct stage *stage;
	const struct step *bundle;
	struct task *empty_bundle, *preprocess, *compile, *assemble;
	struct buffer frame; /* the bundle as C, with the gap in place of its data */
	struct buffer text;  /* the preprocessed host code */
};

/* What nvcc puts between the source's stem and the extension: ".compute_86.cudafe1". */
static const char *name_infix(const struct pipeline *pipeline, const char *path)
{
	const char *rest = path_base(path) + strlen(path_stem(pipeline->work->job->unit->path));

	return copy_span(rest, (size_t)(strstr(rest, ".cudafe1") - rest) + strlen(".cudafe1"));
}

static bool split_is_ready(const struct task *task)
{
	return stage_source(task->context)->task->state == TASK_ENDED;
}

static bool split_begin(struct task *task)
{
	struct stage *stage = task->context;
	const struct pipeline *pipeline = stage->pipeline;
	const struct buffer *text = &stage_source(stage)->text;
	const struct step *step = stage->step;
	struct split_entry entry;

	stage->key = digest_bytes(stage_key(stage, "split"), text->data, text->size);
	task->reused = store_find(&pipeline->store, stage->key, &entry, sizeof(entry)) &&
	               pipeline_fetch_named(pipeline, entry.code, step->output, step->stub) &&
	               store_fetch_file(&pipeline->store, entry.module_id, step->module_id) &&
	               store_fetch(&pipeline->store, entry.log, &task->log);
	if (!task->reused) {
		task->argv = step->argv;
		task_share(task, pipeline->work, step->input, false);
	}
	return true;
}

static bool split_passed(struct task *task)
{
	const struct stage *stage = task->context;
	const struct pipeline *pipeline = stage->pipeline;
	struct split_entry entry = {
		pipeline_keep_named(pipeline, stage->step->output, stage->step->stub),
		store_keep_file(&pipeline->store, stage->step->module_id),
		store_keep(&pipeline->store, &task->log),
	};

	store_put(&pipeline->store, stage->key, &entry, sizeof(entry));
	return true;
}

void host_side_add_split(struct pipeline *pipeline)
{
	static const struct task_kind split = {.ready = split_is_ready,
	                                       .begin = split_begin,
	                                       .passed = split_passed,
	                                       .compiles = true};
	struct stage *stage = pipeline_stage(pipeline, steps_find(&pipeline->steps, STEP_SPLIT));

	if (stage)
		stage->task = tasks_add(&pipeline->tasks, &split, stage, "cudafe++");
}

static char *host_file(const struct host_side *host, const char *path)
{
	return pipeline_host_file(host->pipeline, path);
}

/* Parts fatbinary's C file into the `.quad` lines of its asm statement, and the frame around. */
static void take_apart(const char *path, struct buffer *frame, struct buffer *data)
{
	struct buffer text = {0};
	char *rest = file_read(path, &text) ? text.data : NULL;

	for (const char *line; rest && (line = next_line(&rest));) {
		const char *array = strstr(line, " fatbinData[");

		if (starts_with(line, "\".quad ") && ends_with(line, "\\n\"")) {
			buffer_add(frame, data->size ? "" : "\"" DEVICE_CODE_GAP "\\n\"\n");
			buffer_add_bytes(data, line + 1, strlen(line) - strlen("\"\\n\""));
			buffer_add(data, "\n");
		} else if (array && starts_with(line, "extern ")) {
			buffer_printf(frame, "%.*s fatbinData[];\n", (int)(array - line), line);
		} else {
			buffer_printf(frame, "%s\n", line);
		}
	}
	buffer_free(&text);
}

static bool empty_bundle_is_ready(const struct task *task)
{
	const struct host_side *host = task->context;

	return host->pipeline->stub_is_ready || pipeline_ended(host->pipeline, STEP_DEVICE);
}

/* The frame is what fatbinary writes for a bundle of nothing. */
static bool empty_bundle_begin(struct task *task)
{
	const struct host_side *host = task->context;

	if (!host->pipeline->stub_is_ready || host->pipeline->steps.leaks.host_lines)
		return true;
	for (size_t i = 0; i < host->bundle->argv.count; i++) {
		const char *word = host->bundle->argv.items[i];

		if (starts_with(word, "--create="))
			list_add(&task->argv, concat("--create=", host_file(host, "empty"), NULL));
		else if (starts_with(word, "--embedded-fatbin="))
			list_add(&task->argv,
			         concat("--embedded-fatbin=", host_file(host, "empty.c"), NULL));
		else if (!strstr(word, ",file="))
			list_add(&task->argv, word);
	}
	return true;
}

/* nvcc's command for the host code, stopping at another phase, with other files. */
static struct list host_argv(const struct host_side *host, const char *phase, const char *input,
                             const char *output)
{
	const struct step *step = host->stage->step;
	struct list argv = words_with(&step->argv, "-c", phase);

	argv = words_with(&argv, step->input, input);
	return words_with(&argv, step->output, output);
}

static void ask_for_headers(const struct host_side *host, struct list *argv)
{
	list_add_all(argv, "-MD", "-MF", work_file(host->pipeline->work, "kmk-host.d"), NULL);
}

static void ask_for_assembled_files(const struct host_side *host, struct list *argv)
{
	const struct work *work = host->pipeline->work;

	list_add_all(argv, assembler_report_flag(work->job, &work->command), NULL);
}

static bool note_headers(struct task *task)
{
	const struct host_side *host = task->context;
	struct pipeline *pipeline = host->pipeline;
	const char *text = file_text(work_file(pipeline->work, "kmk-host.d"));
	struct list files = depfile_parse(text ? text : "", WRITTEN_BY_GCC);
	const char *folder = path_clean(pipeline->work->folder);

	for (size_t i = 0; i < files.count; i++)
		if (!path_below(files.items[i], folder))
			list_add_new(&pipeline->host_files, files.items[i]);
	return true;
}

static bool host_preprocess_is_ready(const struct task *task)
{
	return ((const struct host_side *)task->context)->empty_bundle->state == TASK_ENDED;
}

static bool host_preprocess_begin(struct task *task)
{
	struct host_side *host = task->context;
	const char *code = host->stage->step->input;
	struct buffer data = {0};

	if (task_passed(host->empty_bundle))
		take_apart(host_file(host, "empty.c"), &host->frame, &data);
	unlink(host_file(host, code));
	if (!data.size ||
	    (link(code, host_file(host, code)) != 0 && !file_copy(code, host_file(host, code))))
		return true;
	task->argv = host_argv(host, "-E", host_file(host, code), host_file(host, "text.ii"));
	ask_for_headers(host, &task->argv);
	return pipeline_write(host->pipeline, host_file(host, host->bundle->embedded),
	                      &host->frame);
}

static struct digest host_positions(const struct host_side *host, struct buffer *log)
{
	return text_positions(NO_DIGEST, &host->text, buffer_text(log));
}

static bool host_compile_is_ready(const struct task *task)
{
	return ((const struct host_side *)task->context)->preprocess->state == TASK_ENDED;
}

static bool host_compile_begin(struct task *task)
{
	struct host_side *host = task->context;
	struct pipeline *pipeline = host->pipeline;
	const char *code = host->stage->step->input, *assembly = host_file(host, "gapped.s");
	struct assembly_entry entry;

	if (!task_passed(host->preprocess) || !file_read(host_file(host, "text.ii"), &host->text))
		return true;
	/* The object names its source, and so may the function that constructs its globals. */
	host->stage->key = digest_text(stage_key(host->stage, "assembly"),
	                               path_stem(pipeline->work->job->unit->path));
	struct digest tokens = text_tokens(&host->text);
	host->stage->key = digest_join(host->stage->key, tokens);
	task->reused = store_find(&pipeline->store, host->stage->key, &entry, sizeof(entry)) &&
	               store_fetch(&pipeline->store, entry.log, &task->log) &&
	               digest_equal(entry.positions, host_positions(host, &task->log)) &&
	               pipeline_fetch_named(pipeline, entry.assembly, assembly,
	                                    name_infix(pipeline, code));
	if (task->reused)
		return true;
	buffer_free(&task->log);
	task->argv = host_argv(host, "-S", host_file(host, code), assembly);
	task_share_host(task, pipeline->work, &task->argv, false,
	                hash_text(0, digest_name(tokens)));
	/* sccache takes only a command with -c, and gcc obeys the earlier phase. */
	if (task->shared)
		list_add(&task->argv, "-c");
	pipeline->compiled_host = true;
	pipeline_announce(pipeline);
	return true;
}

static bool host_compile_passed(struct task *task)
{
	const struct host_side *host = task->context;
	const struct pipeline *pipeline = host->pipeline;
	struct assembly_entry entry = {
		pipeline_keep_named(pipeline, host_file(host, "gapped.s"),
	                            name_infix(pipeline, host->stage->step->input)),
		store_keep(&pipeline->store, &task->log),
		host_positions(host, &task->log),
	};

	store_put(&pipeline->store, host->stage->key, &entry, sizeof(entry));
	return true;
}

static struct digest stub_tokens(const char *path)
{
	struct buffer text = stub_read(path);
	struct digest tokens = text_tokens(&text);

	buffer_free(&text);
	return tokens;
}

/* Whether the stub and the frame that were compiled early are those that nvcc's steps then made. */
static bool early_files_hold(struct host_side *host, struct buffer *frame)
{
	const char *stub = pipeline_stub_maker(host->pipeline)->stub;

	return equal(buffer_text(frame), buffer_text(&host->frame)) &&
	       digest_equal(stub_tokens(stub), stub_tokens(host_file(host, stub)));
}

static bool host_assemble_is_ready(const struct task *task)
{
	const struct host_side *host = task->context;

	return host->compile->state == TASK_ENDED && pipeline_ended(host->pipeline, STEP_BUNDLE);
}

static bool host_assemble_begin(struct task *task)
{
	struct host_side *host = task->context;
	struct buffer frame = {0}, data = {0}, gapped = {0}, whole = {0};

	if (!host->compile->reused && !task_passed(host->compile))
		return true;
	take_apart(host->bundle->embedded, &frame, &data);
	file_read(host_file(host, "gapped.s"), &gapped);

	const char *gap = strstr(buffer_text(&gapped), DEVICE_CODE_GAP "\n");
	if (!gap || !early_files_hold(host, &frame))
		return true;
	buffer_add_bytes(&whole, gapped.data, (size_t)(gap - gapped.data));
	buffer_add_bytes(&whole, data.data, data.size);
	buffer_add(&whole, gap + strlen(DEVICE_CODE_GAP "\n"));
	task->argv = host_argv(host, "-c", host_file(host, "whole.s"), host->stage->step->output);
	task->argv = words_with(&task->argv, "c++", "assembler");
	ask_for_assembled_files(host, &task->argv);

	bool written = pipeline_write(host->pipeline, host_file(host, "whole.s"), &whole);
	buffer_free(&data);
	buffer_free(&gapped);
	buffer_free(&whole);
	return written;
}

static bool host_whole_is_ready(const struct task *task)
{
	return ((const struct host_side *)task->context)->assemble->state == TASK_ENDED;
}

/* nvcc's own command, wherever the short way was not open or had anything to say. */
static bool host_whole_begin(struct task *task)
{
	struct host_side *host = task->context;
	const struct stage *split =
		pipeline_stage(host->pipeline, steps_find(&host->pipeline->steps, STEP_SPLIT));

	if (task_passed(host->assemble) && !host->assemble->child.outcome.output.size &&
	    !host->preprocess->child.outcome.output.size)
		return true;
	buffer_free(&host->compile->log);
	list_extend(&task->argv, &host->stage->step->argv);
	ask_for_headers(host, &task->argv);
	/* sccache would neither see nor list a file that the assembler reads. */
	if (sccache_serves(host->pipeline->work->job) &&
	    !mentions_assembler_input(buffer_text(&stage_source(split)->text)))
		task_share_host(task, host->pipeline->work, &task->argv, true,
		                hash_text(0, digest_name(stage_source(split)->tokens)));
	if (!task->shared)
		ask_for_assembled_files(host, &task->argv);
	host->pipeline->compiled_host = true;
	pipeline_announce(host->pipeline);
	return true;
}

static struct task *host_task_add(struct host_side *host, const struct task_kind *kind,
                                  const char *name)
{
	struct task *task = tasks_add(&host->pipeline->tasks, kind, host, name);

	task->has_children = true;
	return task;
}

void host_side_add_compile(struct pipeline *pipeline)
{
	static const struct task_kind empty_bundle = {
		.ready = empty_bundle_is_ready, .begin = empty_bundle_begin, .may_fail = true};
	static const struct task_kind preprocess = {.ready = host_preprocess_is_ready,
	                                            .begin = host_preprocess_begin,
	                                            .passed = note_headers,
	                                            .may_fail = true};
	static const struct task_kind compile = {.ready = host_compile_is_ready,
	                                         .begin = host_compile_begin,
	                                         .passed = host_compile_passed,
	                                         .compiles = true};
	static const struct task_kind assemble = {
		.ready = host_assemble_is_ready, .begin = host_assemble_begin, .may_fail = true};
	static const struct task_kind whole = {.ready = host_whole_is_ready,
	                                       .begin = host_whole_begin,
	                                       .passed = note_headers,
	                                       .compiles = true};
	struct stage *stage = pipeline_stage(pipeline, steps_find(&pipeline->steps, STEP_HOST));

	if (!stage)
		return;

	struct host_side *host = allocate(sizeof(*host));
	*host = (struct host_side){pipeline, stage,
	                           .bundle = steps_find(&pipeline->steps, STEP_BUNDLE)};
	host->empty_bundle = host_task_add(host, &empty_bundle, "fatbinary without code");
	host->preprocess = host_task_add(host, &preprocess, "preprocess generated code");
	host->compile = host_task_add(host, &compile, "host compile");
	host->assemble = host_task_add(host, &assemble, "assemble");
	stage->task = host_task_add(host, &whole, "host compile with device code");
}
