#include "steps/pipeline.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"

/* No compiler writes this into a text. */
#define BLANK_NAME "\001kmk-name\001"

struct stage *pipeline_stage(const struct pipeline *pipeline, const struct step *step)
{
	return step ? &pipeline->stages[step - pipeline->steps.items] : NULL;
}

struct stage *stage_source(const struct stage *stage)
{
	return pipeline_stage(stage->pipeline,
	                      steps_maker(&stage->pipeline->steps, stage->step->input));
}

bool pipeline_ended(const struct pipeline *pipeline, enum step_kind kind)
{
	for (size_t i = 0; i < pipeline->steps.count; i++)
		if (pipeline->steps.items[i].kind == kind &&
		    pipeline->stages[i].task->state != TASK_ENDED)
			return false;
	return true;
}

struct stage *pipeline_next_device_stage(const struct pipeline *pipeline)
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

struct digest stage_key(const struct stage *stage, const char *purpose)
{
	const struct pipeline *pipeline = stage->pipeline;
	const struct list *settings = &stage->step->settings;
	struct digest key = digest_text(pipeline->toolchain, purpose);

	/* These two count through the text that the preprocessor makes with them. */
	for (size_t i = 0; i < settings->count; i++)
		if (!starts_with(settings->items[i], "-D__CUDA_ARCH"))
			key = digest_text(key, settings->items[i]);
	return pipeline->steps.leaks.file_names ? digest_list(key, &stage->step->argv) : key;
}

char *pipeline_host_file(const struct pipeline *pipeline, const char *path)
{
	return concat(pipeline->work->folder, "/host/", path_base(path), NULL);
}

const struct step *pipeline_stub_maker(const struct pipeline *pipeline)
{
	const struct step *split = steps_find(&pipeline->steps, STEP_SPLIT);

	for (size_t i = 0; split && i < pipeline->steps.count; i++) {
		const struct step *step = &pipeline->steps.items[i];

		if (step->kind == STEP_DEVICE && step->stub &&
		    equal(path_base(step->stub), split->stub))
			return step;
	}
	return NULL;
}

bool pipeline_write(struct pipeline *pipeline, const char *path, const struct buffer *bytes)
{
	if (make_folders(path_folder(path)) && file_write(path, bytes->data, bytes->size))
		return true;
	work_cannot_write(pipeline->work, path);
	return false;
}

/* As replaced, in place, for text that may hold NUL. */
static void replace_bytes(struct buffer *text, const char *from, const char *to)
{
	const char *at = buffer_text(text), *end = at + text->size;
	struct buffer changed = {0};

	for (const char *found; (found = memmem(at, (size_t)(end - at), from, strlen(from)));) {
		buffer_add_bytes(&changed, at, (size_t)(found - at));
		buffer_add(&changed, to);
		at = found + strlen(from);
	}
	buffer_add_bytes(&changed, at, (size_t)(end - at));
	buffer_free(text);
	*text = changed;
}

/* cicc numbers its temporaries through the whole source, and a parameter here gets the next. */
struct buffer stub_read(const char *path)
{
	static const char first_use[] = "__nv_dummy_param_ref(__T";
	struct buffer stub = {0};
	const char *found = file_read(path, &stub) ? strstr(buffer_text(&stub), first_use) : NULL;

	if (found) {
		const char *number = found + strlen(first_use);
		const char *name =
			concat("__T", copy_span(number, strspn(number, "0123456789")), NULL);

		replace_bytes(&stub, concat(name, ")", NULL), "__kmk_handle)");
		replace_bytes(&stub, concat(name, ",", NULL), "__kmk_handle,");
		/* Used in any other way, it keeps its name. */
		if (strstr(stub.data, name)) {
			buffer_free(&stub);
			file_read(path, &stub);
		}
	}
	return stub;
}

struct digest pipeline_keep_named(const struct pipeline *pipeline, const char *path,
                                  const char *name)
{
	struct buffer text = {0};

	if (!file_read(path, &text))
		return NO_DIGEST;
	replace_bytes(&text, name, BLANK_NAME);

	struct digest digest = store_keep(&pipeline->store, &text);
	buffer_free(&text);
	return digest;
}

bool pipeline_fetch_named(const struct pipeline *pipeline, struct digest digest, const char *path,
                          const char *name)
{
	struct buffer text = {0};
	bool fetched = digest_is_set(digest) && store_fetch(&pipeline->store, digest, &text);

	replace_bytes(&text, BLANK_NAME, name);
	fetched = fetched && file_write(path, text.data, text.size);
	buffer_free(&text);
	return fetched;
}

void pipeline_announce(struct pipeline *pipeline)
{
	struct work *work = pipeline->work;

	if (pipeline->partial)
		work->journal.note = "partial";
	else if (pipeline->compiled_device)
		work->journal.note = NULL;
	else if (!pipeline->undecided && pipeline->assembled)
		work->journal.note = "PTX reused";
	else if (!pipeline->undecided && pipeline->compiled_host)
		work->journal.note = "device code unchanged";
	else
		return;
	work_announce(work, NULL);
}
