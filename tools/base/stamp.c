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

static struct map sightings;

static struct sighting *sight_now(const char *path)
{
	struct sighting *seen = allocate(sizeof(*seen));
	struct stat info;

	if (stat(path, &info) == 0) {
		seen->exists = true;
		seen->folder = S_ISDIR(info.st_mode);
		seen->identity = hash_number(hash_number(0, info.st_dev), info.st_ino);
		seen->size = (uint64_t)info.st_size;
		seen->modified =
			(int64_t)info.st_mtim.tv_sec * NS_PER_SECOND + info.st_mtim.tv_nsec;
		seen->changed = (int64_t)info.st_ctim.tv_sec * NS_PER_SECOND + info.st_ctim.tv_nsec;

		uint64_t look[] = {seen->size, (uint64_t)seen->modified, (uint64_t)seen->changed,
		                   info.st_ino};
		seen->stamp.look = hash_bytes(0, look, sizeof(look)) | 1;
	}
	map_put(&sightings, path, seen);
	return seen;
}

static struct sighting *sight_once(const char *path)
{
	struct sighting *seen = map_get(&sightings, path);

	return seen ? seen : sight_now(path);
}

const struct sighting *sight(const char *path)
{
	return sight_once(path);
}

bool sight_again(const char *path)
{
	const struct sighting *before = map_get(&sightings, path), *now = sight_now(path);

	return before && before->stamp.look != now->stamp.look;
}

void sightings_forget(void)
{
	map_free(&sightings);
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
	struct sighting *seen = sight_once(path);

	if (!seen->exists)
		return seen->stamp;
	/* A second write in the same tick of the file system's clock would leave the same look. */
	int64_t age_ms = (int64_t)clock_ms() - seen->changed / 1000000;
	bool just_written = age_ms >= 0 && age_ms < (seen->changed % NS_PER_SECOND ? 12 : 2000);

	if (!seen->stamp.content)
		seen->stamp.content =
			seen->folder ? hash_folder(path) : hash_file(path, seen->size);
	return (struct stamp){just_written ? 0 : seen->stamp.look, seen->stamp.content};
}

bool stamp_holds(const char *path, struct stamp *stamp, bool *renewed)
{
	const struct sighting *seen = sight(path);

	if (stamp->content == CONTENT_UNKNOWN)
		return false;
	if (!seen->exists || stamp->content == CONTENT_ABSENT)
		return !seen->exists && stamp->content == CONTENT_ABSENT;
	if (stamp->look == seen->stamp.look)
		return true;

	struct stamp now = stamp_take(path);
	if (now.content != stamp->content)
		return false;
	*renewed = *renewed || now.look != stamp->look;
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

	stamp.look = next_hex(&line);
	stamp.content = next_hex(&line);
	if (*line)
		stamped_add(files, line, stamp);
	return *line;
}

void stamped_print(struct buffer *text, const char *label, const struct stamped *files)
{
	for (size_t i = 0; i < files->count; i++)
		buffer_printf(text, "%s %" PRIx64 " %" PRIx64 " %s\n", label,
		              files->items[i].stamp.look, files->items[i].stamp.content,
		              files->items[i].path);
}

const struct stamped_file *stamped_changed(struct stamped *files, bool *renewed)
{
	for (size_t i = 0; i < files->count; i++)
		if (!stamp_holds(files->items[i].path, &files->items[i].stamp, renewed))
			return &files->items[i];
	return NULL;
}
