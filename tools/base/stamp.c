#include "base/stamp.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/sealed.h"

#define NS_PER_SECOND 1000000000

static struct map stat_cache;

static struct file_stat *stat_now(const char *path)
{
	struct file_stat *seen = allocate(sizeof(*seen));
	struct stat info;

	if (stat(path, &info) == 0) {
		seen->exists = true;
		seen->folder = S_ISDIR(info.st_mode);
		seen->identity = hash_number(hash_number(0, info.st_dev), info.st_ino);
		seen->size = (uint64_t)info.st_size;
		seen->modified =
			(int64_t)info.st_mtim.tv_sec * NS_PER_SECOND + info.st_mtim.tv_nsec;
		seen->changed = (int64_t)info.st_ctim.tv_sec * NS_PER_SECOND + info.st_ctim.tv_nsec;

		uint64_t metadata[] = {seen->size, (uint64_t)seen->modified,
		                       (uint64_t)seen->changed, info.st_ino};
		seen->stamp.metadata = hash_bytes(0, metadata, sizeof(metadata)) | 1;
	}
	map_put(&stat_cache, path, seen);
	return seen;
}

static struct file_stat *stat_once(const char *path)
{
	struct file_stat *seen = map_get(&stat_cache, path);

	return seen ? seen : stat_now(path);
}

const struct file_stat *stat_cached(const char *path)
{
	return stat_once(path);
}

bool stat_again(const char *path)
{
	const struct file_stat *before = map_get(&stat_cache, path), *now = stat_now(path);

	return before && before->stamp.metadata != now->stamp.metadata;
}

void stat_cache_clear(void)
{
	map_free(&stat_cache);
}

static uint64_t hash_file(const char *path, uint64_t size)
{
	static char block[1 << 17];
	uint64_t hash = size, wanted = size;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return CONTENT_UNKNOWN;
	while (wanted) {
		ssize_t got = read(fd, block, wanted < sizeof(block) ? wanted : sizeof(block));

		if (got <= 0)
			break;
		hash = hash_bytes(hash, block, (size_t)got);
		wanted -= (uint64_t)got;
	}
	close(fd);
	return wanted ? CONTENT_UNKNOWN : hash | 2;
}

/* A folder counts by the names in it only if its path ends with a slash. */
static uint64_t hash_folder(const char *path)
{
	struct list names = ends_with(path, "/") ? folder_names(path) : (struct list){0};

	list_sort(&names);
	return names.count ? hash_list(0, &names) | 2 : 2;
}

struct stamp stamp_take(const char *path)
{
	struct file_stat *seen = stat_once(path);

	if (!seen->exists)
		return seen->stamp;
	/* A second write in the same tick of the file system's clock would leave the same times. */
	int64_t age_ms = (int64_t)clock_ms() - seen->changed / 1000000;
	bool just_written = age_ms >= 0 && age_ms < (seen->changed % NS_PER_SECOND ? 12 : 2000);

	if (!seen->stamp.content)
		seen->stamp.content =
			seen->folder ? hash_folder(path) : hash_file(path, seen->size);
	return (struct stamp){just_written ? 0 : seen->stamp.metadata, seen->stamp.content};
}

bool stamp_holds(const char *path, struct stamp *stamp, bool *renewed)
{
	const struct file_stat *seen = stat_cached(path);

	if (stamp->content == CONTENT_UNKNOWN)
		return false;
	if (!seen->exists || stamp->content == CONTENT_ABSENT)
		return !seen->exists && stamp->content == CONTENT_ABSENT;
	if (stamp->metadata == seen->stamp.metadata)
		return true;

	struct stamp now = stamp_take(path);
	if (now.content != stamp->content)
		return false;
	*renewed = *renewed || now.metadata != stamp->metadata;
	*stamp = now;
	return true;
}

void stamped_add(struct stamped *files, const char *path, struct stamp stamp)
{
	files->items = grow(files->items, files->count, sizeof(*files->items));
	files->items[files->count++] = (struct stamped_file){path, stamp};
}

bool stamped_parse(struct stamped *files, const char *line)
{
	struct stamp stamp;

	stamp.metadata = next_hex(&line);
	stamp.content = next_hex(&line);
	if (*line)
		stamped_add(files, line, stamp);
	return *line;
}

void stamped_print(struct buffer *text, const char *label, const struct stamped *files)
{
	for (size_t i = 0; i < files->count; i++)
		buffer_printf(text, "%s %" PRIx64 " %" PRIx64 " %s\n", label,
		              files->items[i].stamp.metadata, files->items[i].stamp.content,
		              files->items[i].path);
}

const struct stamped_file *stamped_changed(struct stamped *files, bool *renewed)
{
	for (size_t i = 0; i < files->count; i++)
		if (!stamp_holds(files->items[i].path, &files->items[i].stamp, renewed))
			return &files->items[i];
	return NULL;
}
