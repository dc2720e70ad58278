#include "base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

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
