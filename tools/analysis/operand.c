#include "analysis/operand.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/baseline.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "image/archive.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/ptx.h"
#include "image/zip.h"

/* Enough to get past a licence at the head of a PTX file. */
enum { BUNDLE_HEAD_SIZE = 8192 };

struct bundle_wheel {
	const char *path;
	struct bundle_walk *walk;
	uint64_t unpacked;
};

/* Whether a file that starts so is one of ours, in which case damage further on is an error. */
static bool bundle_is_binary(struct span head)
{
	if (span_starts(head, ELFMAG))
		return !elf_is_foreign(head) && span_u64(head, offsetof(Elf64_Ehdr, e_shoff));
	return span_starts(head, FATBIN_MAGIC) || span_starts(head, ARCHIVE_MAGIC) ||
	       (head.size && ptx_likeness(head) == PTX_LIKE);
}

static const char *bundle_offer(struct input *input, struct bundle_walk *walk)
{
	const char *problem = input_list(input, walk->scope);

	if (problem)
		input_close(input);
	else
		walk->visit(input, walk->context);
	return problem;
}

static const char *bundle_visit_member(const struct zip_member *member, void *context)
{
	struct bundle_wheel *wheel = context;
	unsigned char head[BUNDLE_HEAD_SIZE];
	size_t size = member->size < sizeof(head) ? member->size : sizeof(head);
	char *path = format("%s/%.*s", wheel->path, (int)member->name.size, member->name.data);
	const char *problem = size ? zip_unpack(member, head, size) : NULL;

	if (!problem && !bundle_is_binary((struct span){head, size})) {
		free(path);
		return NULL;
	}
	wheel->walk->failed = path;
	if (problem)
		return problem;
	if (member->size > IMAGE_SIZE_LIMIT)
		return "it unpacks to more than the limit of 1 GB; unpack the wheel, and name the "
		       "folder";
	if ((wheel->unpacked += member->size) > BUNDLE_SIZE_LIMIT)
		return "the wheel's binaries unpack to more than the limit of 8 GB; unpack it, and "
		       "name the folder";
	struct input input = {.path = path,
	                      .mapping = {reallocate(NULL, member->size), member->size, false}};
	if ((problem = zip_unpack(member, input.mapping.data, member->size)))
		input_close(&input);
	else if (!(problem = bundle_offer(&input, wheel->walk)))
		wheel->walk->failed = wheel->path;
	return problem;
}

const char *bundle_walk_wheel(const char *path, struct span bytes, struct bundle_walk *walk)
{
	walk->failed = path;
	return zip_walk(bytes, bundle_visit_member, &(struct bundle_wheel){path, walk, 0});
}

static const char *bundle_visit_file(const char *path, struct bundle_walk *walk)
{
	struct input input = {.path = path};
	const char *problem = NULL;

	walk->failed = path;
	if (!mapping_open(path, &input.mapping))
		return strerror(errno);
	struct span bytes = input_bytes(&input);
	if (bundle_is_binary((struct span){
		    bytes.data, bytes.size < BUNDLE_HEAD_SIZE ? bytes.size : BUNDLE_HEAD_SIZE}))
		return bundle_offer(&input, walk);
	if (zip_is_likely(bytes) && equal(lowered(path_extension(path)), ".whl"))
		problem = bundle_walk_wheel(path, bytes, walk);
	input_close(&input);
	return problem;
}

static void bundle_gather(const char *folder, struct list *files, struct list *links)
{
	struct list names = folder_names(folder);

	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *path = path_join(folder, names.items[i]);
		struct stat info;

		if (names.items[i][0] == '.' || lstat(path, &info) != 0)
			continue;
		if (S_ISDIR(info.st_mode))
			bundle_gather(path, files, links);
		else
			list_add(S_ISLNK(info.st_mode) ? links : files, path);
	}
}

const char *bundle_walk_folder(const char *path, struct bundle_walk *walk)
{
	struct list files = {0}, links = {0};
	struct map seen = {0};
	const char *problem = NULL;

	bundle_gather(path, &files, &links);
	/* Links come last, so that libk.so.1 goes by its own name and not by libk.so. */
	list_extend(&files, &links);
	for (size_t i = 0; i < files.count && !problem; i++) {
		struct stat info;

		if (stat(files.items[i], &info) == 0 && S_ISREG(info.st_mode) &&
		    map_mark(&seen,
		             format("%jx %jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino)))
			problem = bundle_visit_file(files.items[i], walk);
	}
	map_free(&seen);
	return problem;
}

void operand_check(const char *path, const char *problem)
{
	struct buffer line = {0};

	if (!problem)
		return;
	buffer_add_printable(&line, concat(path, ": ", problem, NULL));
	die("%s", line.data);
}

static struct input *operands_add(struct operands *operands)
{
	operands->items = grow(operands->items, operands->count, sizeof(*operands->items));
	return &operands->items[operands->count++];
}

static void operands_add_outputs(const char *manifest, const struct json_value *outputs,
                                 enum container_scope scope, struct operands *operands)
{
	for (size_t i = 0; i < outputs->count; i++) {
		const char *name = json_member(&outputs->items[i], "path")->text;
		const char *status = json_member(&outputs->items[i], "status")->text;

		/* A library's member that was left out has no path, only a name. */
		if (!name && status && !equal(status, "built"))
			name = json_member(&outputs->items[i], "name")->text;
		if (!name || !status)
			operand_check(manifest, "an output lacks its \"path\" or \"status\"; run "
			                        "make to write it again");
		const char *path = path_join(path_folder(manifest), name);
		if (equal(status, "built"))
			operand_check(path, input_open(path, scope, operands_add(operands)));
		else
			list_add(&operands->unbuilt, path);
	}
}

static void operands_take(struct input *input, void *context)
{
	struct operands *operands = context;

	if (input->count || operands->keeps_host_code)
		*operands_add(operands) = *input;
	else
		input_close(input);
}

/* `wheel` is NULL for a folder. */
static void operands_add_bundle(const char *path, const struct span *wheel,
                                enum container_scope scope, struct operands *operands)
{
	struct bundle_walk walk = {scope, operands_take, operands, path};
	size_t before = operands->count;
	const char *problem =
		wheel ? bundle_walk_wheel(path, *wheel, &walk) : bundle_walk_folder(path, &walk);

	operand_check(walk.failed, problem);
	if (operands->count == before)
		operand_check(path,
		              wheel ? "no file in it holds CUDA device code; name a wheel with "
		                      "compiled kernels"
		                    : "the folder has no kernels.json, and no file with CUDA "
		                      "device code; name a build folder, or one with binaries");
}

static void operands_add_binary(struct input *input, enum container_scope scope,
                                struct operands *operands)
{
	struct input embedded = {.path = input->path, .mapping = input->mapping};

	if (!input->count && !operands->keeps_host_code)
		operand_check(
			input->path,
			scope != SCOPE_ALL && !input_list(&embedded, SCOPE_ALL) && embedded.count
				? "it holds no CUDA device code but what lies "
				  "among its data; kmk inspect --all reads that"
				: "it holds no CUDA device code; kmk symbols lists its host code");
	*operands_add(operands) = *input;
	operands->is_binary = true;
}

/* Adds what the path stands for. A saved baseline adds nothing, and its "files" are returned. */
static const struct json_value *operands_add_path(const char *path, enum container_scope scope,
                                                  struct operands *operands)
{
	struct input input;

	if (is_folder(path) && !file_exists(path_join(path, "kernels.json"))) {
		operands_add_bundle(path_clean(path), NULL, scope, operands);
		return NULL;
	}
	path = is_folder(path) ? path_join(path_clean(path), "kernels.json") : path;
	const char *problem = input_open(path, scope, &input);
	struct span bytes = input_bytes(&input);
	if (zip_is_likely(bytes)) {
		operands_add_bundle(path, &bytes, scope, operands);
		input_close(&input);
		return NULL;
	}
	if (!problem || !json_is_likely(input.mapping.data, input.mapping.size)) {
		operand_check(path, problem);
		operands_add_binary(&input, scope, operands);
		return NULL;
	}

	struct json_value root;
	operand_check(path, json_parse(input.mapping.data, input.mapping.size, &root));
	operand_check(path, baseline_check_schema(&root));
	input_close(&input);
	if (json_member(&root, "files")->type == JSON_ARRAY)
		return json_member(&root, "files");
	if (json_member(&root, "outputs")->type != JSON_ARRAY)
		operand_check(path, "this JSON is from neither kmk inspect --json nor a build; "
		                    "name one that is, or a binary");
	operands_add_outputs(path, json_member(&root, "outputs"), scope, operands);
	operands->is_build = true;
	return NULL;
}

void operands_open(const char *path, enum container_scope scope, struct operands *operands)
{
	if (operands_add_path(path, scope, operands))
		operand_check(path, "this is saved JSON, which only kmk diff reads; name a binary");
}

void operands_read(struct operands *operands)
{
	for (size_t i = 0; i < operands->count; i++)
		operand_check(operands->items[i].path, input_read(&operands->items[i]));
}

void operands_note_unbuilt(const struct operands *operands)
{
	for (size_t i = 0; i < operands->unbuilt.count; i++)
		note("%s was not built, and is left out", operands->unbuilt.items[i]);
}

struct operands operands_load(const char *path)
{
	struct operands operands = {0};
	const struct json_value *files = operands_add_path(path, SCOPE_FINAL, &operands);

	operands_read(&operands);
	for (size_t i = 0; files && i < files->count; i++)
		operand_check(path, baseline_read_file(&files->items[i], operands_add(&operands)));
	return operands;
}
