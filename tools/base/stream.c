#include "base/stream.h"

#include <errno.h>
#include <unistd.h>

bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t step = write(fd, (const char *)bytes + done, size - done);

		if (step < 0 && errno != EINTR)
			return false;
		done += step > 0 ? (size_t)step : 0;
	}
	return true;
}

bool read_all(int fd, struct buffer *content)
{
	char block[65536];

	for (;;) {
		ssize_t size = read(fd, block, sizeof(block));

		if (size < 0 && errno == EINTR)
			continue;
		if (size < 0)
			return false;
		buffer_add_bytes(content, block, (size_t)size);
		if (size == 0)
			return true;
	}
}
