/* Knowing whether a file's content changed, mostly without reading it. */
#ifndef KMK_BASE_STAMP_H
#define KMK_BASE_STAMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

/* Values of `content` that no file has. */
enum { CONTENT_ABSENT = 0, CONTENT_UNKNOWN = 1 };

struct stamp {
	uint64_t metadata; /* a hash of size, times and inode; 0 if that cannot be trusted */
	uint64_t content;  /* a hash of the bytes */
};

/* What stat said when this process first asked about a path. */
struct file_stat {
	bool exists, folder;
	int64_t modified, changed; /* mtime and ctime, in nanoseconds */
	uint64_t size;
	uint64_t identity;  /* a hash of device and inode: equal for all names of one file */
	struct stamp stamp; /* content is 0 until the file is read */
};

const struct file_stat *stat_cached(const char *path);
/* Asks anew, and tells whether the answer differs from the one that was cached. */
bool stat_again(const char *path);
void stat_cache_clear(void);

struct stamp stamp_take(const char *path);
/* Whether the content is as stamped. If only the metadata changed, renews it and sets *renewed. */
bool stamp_holds(const char *path, struct stamp *stamp, bool *renewed);

/* Stamped files, stored one a line as "METADATA CONTENT PATH". */
struct stamped {
	struct stamped_file {
		const char *path;
		struct stamp stamp;
	} * items;
	size_t count;
};

void stamped_add(struct stamped *files, const char *path, struct stamp stamp);
bool stamped_parse(struct stamped *files, const char *line);
void stamped_print(struct buffer *text, const char *label, const struct stamped *files);
/* The first file that differs from its stamp, or NULL. */
const struct stamped_file *stamped_changed(struct stamped *files, bool *renewed);

#endif
