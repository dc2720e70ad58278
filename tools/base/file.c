#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

#define PARTIAL_PREFIX ".kmk-partial-"

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool file_or_link_exists(const char *path)
{
	struct stat info;

	return lstat(path, &info) == 0;
}

bool is_folder(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool is_program(const char *path)
{
	return access(path, X_OK) == 0 && !is_folder(path);
}

bool file_read(const char *path, struct buffer *content)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool whole = read_all(fd, content);
	close(fd);
	return whole;
}

char *file_text(const char *path)
{
	struct buffer content = {0};

	return file_read(path, &content) ? content.data : NULL;
}

bool file_write(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		return false;
	bool whole = write_all(fd, bytes, size);
	return close(fd) == 0 && whole;
}

char *partial_file_path(const char *path)
{
	return format("%s/" PARTIAL_PREFIX "%ld", path_folder(path), (long)getpid());
}

bool file_replace(const char *path, const void *bytes, size_t size)
{
	char *folder = path_folder(path), *partial = partial_file_path(path);

	if (make_folders(folder) && file_write(partial, bytes, size) && rename(partial, path) == 0)
		return true;
	int cause = errno;
	unlink(partial);
	errno = cause;
	return false;
}

bool file_update(const char *path, const void *bytes, size_t size)
{
	struct buffer old = {0};
	bool same = file_read(path, &old) && old.size == size && memcmp(old.data, bytes, size) == 0;

	buffer_free(&old);
	return same || file_replace(path, bytes, size);
}

bool file_copy(const char *from, const char *to)
{
	struct buffer content = {0};
	bool copied = file_read(from, &content) && file_write(to, content.data, content.size);

	buffer_free(&content);
	return copied;
}

void sweep_partial_files(const char *folder)
{
	struct list names = folder_names(folder);

	for (size_t i = 0; i < names.count; i++) {
		const char *writer = after_prefix(names.items[i], PARTIAL_PREFIX);

		if (writer && kill((pid_t)strtol(writer, NULL, 10), 0) != 0 && errno == ESRCH)
			unlink(path_join(folder, names.items[i]));
	}
}

bool make_folders(const char *path)
{
	if (is_folder(path) || mkdir(path, 0777) == 0)
		return true;
	if (errno == ENOENT && strchr(path, '/') && make_folders(path_folder(path)) &&
	    mkdir(path, 0777) == 0)
		return true;
	return errno == EEXIST && is_folder(path);
}

struct list folder_names(const char *path)
{
	struct list names = {0};
	DIR *folder = opendir(path);

	if (!folder)
		return names;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (!equal(entry->d_name, ".") && !equal(entry->d_name, ".."))
			list_add(&names, copy_text(entry->d_name));
	closedir(folder);
	return names;
}

void remove_tree(const char *path)
{
	struct stat info;

	if (unlink(path) == 0 || lstat(path, &info) != 0 || !S_ISDIR(info.st_mode))
		return;
	struct list names = folder_names(path);
	for (size_t i = 0; i < names.count; i++)
		remove_tree(path_join(path, names.items[i]));
	rmdir(path);
}

char *find_program(const char *name, const char *folders)
{
	if (strchr(name, '/'))
		return is_program(name) ? copy_text(name) : NULL;

	struct list places = list_split(folders ? folders : "/usr/bin:/bin", ":");
	for (size_t i = 0; i < places.count; i++) {
		char *path = concat(places.items[i], "/", name, NULL);

		if (is_program(path))
			return path;
	}
	return NULL;
}

/* One fault can map this much of the page cache around itself. */
#define MAPPING_GRAIN ((size_t)2 << 20)

static bool mapping_fill(int fd, struct mapping *mapping)
{
	struct buffer content = {0};
	struct stat info;

	if (fstat(fd, &info) != 0)
		return false;
	/* A terminal or /dev/zero would never end. */
	if (S_ISCHR(info.st_mode))
		return true;
	if (S_ISREG(info.st_mode) && info.st_size > 0) {
		void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (data != MAP_FAILED) {
			*mapping = (struct mapping){data, (size_t)info.st_size, true};
			return true;
		}
	}
	if (!read_all(fd, &content)) {
		buffer_free(&content);
		return false;
	}
	*mapping = (struct mapping){(unsigned char *)content.data, content.size, false};
	return true;
}

bool mapping_open(const char *path, struct mapping *mapping)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	*mapping = (struct mapping){0};
	if (fd < 0)
		return false;
	bool filled = mapping_fill(fd, mapping);
	int cause = errno;
	close(fd);
	errno = cause;
	return filled;
}

void mapping_release(const struct mapping *mapping, const unsigned char *start, size_t size)
{
	if (!mapping->mapped)
		return;
	size_t offset = (size_t)(start - mapping->data);
	/* Another thread may have mapped the grain before again. */
	size_t from = offset < MAPPING_GRAIN ? 0 : (offset / MAPPING_GRAIN - 1) * MAPPING_GRAIN;
	size_t to = (offset + size) / MAPPING_GRAIN * MAPPING_GRAIN;

	if (to > offset)
		madvise(mapping->data + from, to - from, MADV_DONTNEED);
}

void mapping_close(struct mapping *mapping)
{
	if (mapping->mapped)
		munmap(mapping->data, mapping->size);
	else
		free(mapping->data);
	*mapping = (struct mapping){0};
}
