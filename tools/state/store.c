#include "state/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/sealed.h"
#include "state/inputs.h"

#define STORE_HEADING "kmk-store 1\n"

enum { KEY_DIGITS = 32, STORE_HEAD_SIZE = sizeof(STORE_HEADING) + KEY_DIGITS, DISK_BLOCK = 4096 };

struct stored_file {
	const char *path;
	int64_t used;
	uint64_t size;
};

struct store store_open(const char *folder, uint64_t bound)
{
	return (struct store){.folder = path_join(folder, "kmk-store-1"), .bound = bound};
}

static char *stored_path(const struct store *store, struct digest key)
{
	return path_join(store->folder, digest_name(key));
}

/* The key is in the checksum, so a file under the wrong name counts as damaged. */
static char *stored_head(struct digest key, const void *bytes, size_t size)
{
	const char *name = digest_name(key);
	uint64_t first = strtoull(copy_span(name, KEY_DIGITS / 2), NULL, 16);
	uint64_t second = strtoull(name + KEY_DIGITS / 2, NULL, 16) ^ 0x5851f42d4c957f2dU;

	return concat(STORE_HEADING, hash_name(hash_bytes(first, bytes, size)),
	              hash_name(hash_bytes(second, bytes, size)), "\n", NULL);
}

static int64_t time_of_use(const struct stat *info)
{
	return (int64_t)info->st_mtim.tv_sec * 1000000000 + info->st_mtim.tv_nsec;
}

static uint64_t size_on_disk(uint64_t size)
{
	return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static bool store_read(const struct store *store, struct digest key, struct buffer *content)
{
	const char *path = stored_path(store, key);
	struct stat info;

	buffer_free(content);
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
	    time_of_use(&info) < store->not_before || !file_read(path, content) ||
	    content->size < STORE_HEAD_SIZE) {
		buffer_free(content);
		return false;
	}

	size_t size = content->size - STORE_HEAD_SIZE;
	const char *body = content->data + STORE_HEAD_SIZE;
	if (memcmp(content->data, stored_head(key, body, size), STORE_HEAD_SIZE) != 0) {
		buffer_free(content);
		return false;
	}
	memmove(content->data, body, size + 1);
	content->size = size;
	utimensat(AT_FDCWD, path, NULL, 0);
	return true;
}

static int by_time_of_use(const void *a, const void *b)
{
	const struct stored_file *first = a, *second = b;

	return (first->used > second->used) - (first->used < second->used);
}

/* Removes the least recently used until `room` bytes are left at most. Returns what is left. */
static uint64_t store_shrink(const struct store *store, uint64_t room)
{
	struct list names = folder_names(store->folder);
	struct stored_file *files = allocate((names.count + 1) * sizeof(*files));
	uint64_t total = 0;
	size_t count = 0;

	sweep_partial_files(store->folder);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *path = path_join(store->folder, name);
		struct stat info;

		if (strspn(name, "0123456789abcdef") != KEY_DIGITS || name[KEY_DIGITS] ||
		    lstat(path, &info) != 0 || !S_ISREG(info.st_mode))
			continue;
		files[count] = (struct stored_file){path, time_of_use(&info),
		                                    size_on_disk((uint64_t)info.st_size)};
		total += files[count++].size;
	}
	qsort(files, count, sizeof(*files), by_time_of_use);
	for (size_t i = 0; i < count && total > room; i++)
		if (unlink(files[i].path) == 0)
			total -= files[i].size;
	free(files);
	return total;
}

/*
 * The file "size" spares each write a look at every file. It may overstate, as after a result was
 * written twice, and is set right by the next shrinking. That leaves a fifth free, to be rare.
 */
static void store_count(const struct store *store, uint64_t added)
{
	int fd = open(path_join(store->folder, "size"), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
	              0666);
	char digits[17] = {0};
	const char *at = digits;

	if (fd >= 0)
		flock(fd, LOCK_EX);

	bool known = pread(fd, digits, 16, 0) == 16;
	uint64_t total = next_hex(&at);
	if (!known || *at)
		total = store_shrink(store, store->bound);
	else if (total > store->bound - added)
		total = store_shrink(store, store->bound - store->bound / 5);
	else
		total += added;
	if (fd >= 0 && pwrite(fd, format("%016" PRIx64, total), 16, 0) != 16)
		unlink(path_join(store->folder, "size"));
	if (fd >= 0)
		close(fd);
}

void store_put(const struct store *store, struct digest key, const void *entry, size_t size)
{
	uint64_t room = size_on_disk(STORE_HEAD_SIZE + size);
	struct buffer file = {0};

	if (room > store->bound / 2 || (store->job && inputs_were_edited(store->job, NULL)))
		return;
	buffer_add(&file, stored_head(key, entry, size));
	buffer_add_bytes(&file, entry, size);
	if (file_replace(stored_path(store, key), file.data, file.size))
		store_count(store, room);
	buffer_free(&file);
}

bool store_find(const struct store *store, struct digest key, void *entry, size_t size)
{
	struct buffer content = {0};
	bool found = store_read(store, key, &content) && content.size == size;

	if (found)
		memcpy(entry, content.data, size);
	buffer_free(&content);
	return found;
}

struct digest store_keep(const struct store *store, const struct buffer *content)
{
	struct buffer kept = {0};

	if (!content->size)
		return NO_DIGEST;

	struct digest digest = digest_bytes(NO_DIGEST, content->data, content->size);
	if (!store_read(store, digest, &kept))
		store_put(store, digest, content->data, content->size);
	buffer_free(&kept);
	return digest;
}

struct digest store_keep_file(const struct store *store, const char *path)
{
	struct buffer content = {0};
	struct digest digest = file_read(path, &content) ? store_keep(store, &content) : NO_DIGEST;

	buffer_free(&content);
	return digest;
}

bool store_fetch(const struct store *store, struct digest digest, struct buffer *content)
{
	buffer_free(content);
	return !digest_is_set(digest) || store_read(store, digest, content);
}

bool store_fetch_file(const struct store *store, struct digest digest, const char *path)
{
	struct buffer content = {0};
	bool fetched = digest_is_set(digest) && store_read(store, digest, &content) &&
	               file_write(path, content.data, content.size);

	buffer_free(&content);
	return fetched;
}
