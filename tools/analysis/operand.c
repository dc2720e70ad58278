#include "analysis/operand.h"

#include "analysis/baseline.h"
#include "analysis/bundle.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "image/zip.h"

void subject_check(const char *path, const char *problem)
{
	struct buffer line = {0};

	if (!problem)
		return;
	buffer_add_printable(&line, concat(path, ": ", problem, NULL));
	die("%s", line.data);
}

static struct input *subjects_add(struct subjects *subjects)
{
	subjects->items = grow(subjects->items, subjects->count, sizeof(*subjects->items));
	return &subjects->items[subjects->count++];
}

static void subjects_add_outputs(const char *manifest, const struct json_value *outputs,
                                 enum binary_scope scope, struct subjects *subjects)
{
	for (size_t i = 0; i < outputs->count; i++) {
		const char *name = json_member(&outputs->items[i], "path")->text;
		const char *status = json_member(&outputs->items[i], "status")->text;

		/* A library's member that was left out has no path, only a name. */
		if (!name && status && !equal(status, "built"))
			name = json_member(&outputs->items[i], "name")->text;
		if (!name || !status)
			subject_check(manifest, "an output lacks its \"path\" or \"status\"; run "
			                        "make to write it again");
		const char *path = path_join(path_folder(manifest), name);
		if (equal(status, "built"))
			subject_check(path, input_open(path, scope, subjects_add(subjects)));
		else
			list_add(&subjects->unbuilt, path);
	}
}

static void subjects_take(struct input *input, void *context)
{
	struct subjects *subjects = context;

	if (input->count || subjects->keeps_host_code)
		*subjects_add(subjects) = *input;
	else
		input_close(input);
}

/* `wheel` is NULL for a folder. */
static void subjects_add_bundle(const char *path, const struct span *wheel, enum binary_scope scope,
                                struct subjects *subjects)
{
	struct bundle_walk walk = {scope, subjects_take, subjects, path};
	size_t before = subjects->count;
	const char *problem =
		wheel ? bundle_walk_wheel(path, *wheel, &walk) : bundle_walk_folder(path, &walk);

	subject_check(walk.failed, problem);
	if (subjects->count == before)
		subject_check(path,
		              wheel ? "no file in it holds CUDA device code; name a wheel with "
		                      "compiled kernels"
		                    : "the folder has no kernels.json, and no file with CUDA "
		                      "device code; name a build folder, or one with binaries");
}

static void subjects_add_binary(struct input *input, enum binary_scope scope,
                                struct subjects *subjects)
{
	struct input embedded = {.path = input->path, .mapping = input->mapping};

	if (!input->count && !subjects->keeps_host_code)
		subject_check(
			input->path,
			scope != SCOPE_ALL && !input_list(&embedded, SCOPE_ALL) && embedded.count
				? "it holds no CUDA device code but what lies "
				  "among its data; kmk inspect --all reads that"
				: "it holds no CUDA device code; kmk symbols lists its host code");
	*subjects_add(subjects) = *input;
	subjects->is_binary = true;
}

/* Adds what the path stands for. A saved baseline adds nothing, and its "files" are returned. */
static const struct json_value *subjects_add_path(const char *path, enum binary_scope scope,
                                                  struct subjects *subjects)
{
	struct input input;

	if (is_folder(path) && !file_exists(path_join(path, "kernels.json"))) {
		subjects_add_bundle(path_clean(path), NULL, scope, subjects);
		return NULL;
	}
	path = is_folder(path) ? path_join(path_clean(path), "kernels.json") : path;
	const char *problem = input_open(path, scope, &input);
	struct span bytes = input_bytes(&input);
	if (zip_is_likely(bytes)) {
		subjects_add_bundle(path, &bytes, scope, subjects);
		input_close(&input);
		return NULL;
	}
	if (!problem || !json_is_likely(input.mapping.data, input.mapping.size)) {
		subject_check(path, problem);
		subjects_add_binary(&input, scope, subjects);
		return NULL;
	}

	struct json_value root;
	subject_check(path, json_parse(input.mapping.data, input.mapping.size, &root));
	subject_check(path, saved_check_schema(&root));
	input_close(&input);
	if (json_member(&root, "files")->type == JSON_ARRAY)
		return json_member(&root, "files");
	if (json_member(&root, "outputs")->type != JSON_ARRAY)
		subject_check(path, "this JSON is from neither kmk inspect --json nor a build; "
		                    "name one that is, or a binary");
	subjects_add_outputs(path, json_member(&root, "outputs"), scope, subjects);
	subjects->is_build = true;
	return NULL;
}

void subjects_open(const char *path, enum binary_scope scope, struct subjects *subjects)
{
	if (subjects_add_path(path, scope, subjects))
		subject_check(path, "this is saved JSON, which only kmk diff reads; name a binary");
}

void subjects_read(struct subjects *subjects)
{
	for (size_t i = 0; i < subjects->count; i++)
		subject_check(subjects->items[i].path, input_read(&subjects->items[i]));
}

void subjects_note_unbuilt(const struct subjects *subjects)
{
	for (size_t i = 0; i < subjects->unbuilt.count; i++)
		note("%s was not built, and is left out", subjects->unbuilt.items[i]);
}

struct subjects subjects_load(const char *path)
{
	struct subjects subjects = {0};
	const struct json_value *files = subjects_add_path(path, SCOPE_FINAL, &subjects);

	subjects_read(&subjects);
	for (size_t i = 0; files && i < files->count; i++)
		subject_check(path, saved_read_file(&files->items[i], subjects_add(&subjects)));
	return subjects;
}
