#include "analysis/bundle.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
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
