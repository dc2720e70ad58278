/* Whole files and folders. A false or NULL result leaves the cause in errno. */
#ifndef KMK_BASE_FILE_H
#define KMK_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"
#include "base/stream.h"

bool file_exists(const char *path);
/* Also true for a symbolic link that leads nowhere. */
bool file_or_link_exists(const char *path);
bool is_folder(const char *path);
bool is_program(const char *path);
/* A program's path: by the colon-separated folders, unless the name has a slash. Or NULL. */
char *find_program(const char *name, const char *folders);

/* Appends to the buffer. */
bool file_read(const char *path, struct buffer *content);
char *file_text(const char *path);

bool file_write(const char *path, const void *bytes, size_t size);
/* Writes beside the path, then renames. Makes missing folders. */
bool file_replace(const char *path, const void *bytes, size_t size);
/* As file_replace, but a file with that content already keeps its time. */
bool file_update(const char *path, const void *bytes, size_t size);
bool file_copy(const char *from, const char *to);
/* The name beside `path` that this process writes under until the file is whole. */
char *partial_file_path(const char *path);
/* Removes what a killed file_replace left in a folder. */
void sweep_partial_files(const char *folder);

bool make_folders(const char *path);
/* Names without "." and "..", in no order. Empty if the folder cannot be read. */
struct list folder_names(const char *path);
/* Never follows a symbolic link. */
void remove_tree(const char *path);

/* A whole file in memory, read-only: mapped where it can be, else read (a pipe, say). */

struct mapping {
	unsigned char *data;
	size_t size;
	bool mapped;
};

/* A false result leaves the cause in errno. */
bool mapping_open(const char *path, struct mapping *mapping);
/* For reading forwards: lets a range leave resident memory. It can still be read. */
void mapping_release(const struct mapping *mapping, const unsigned char *start, size_t size);
void mapping_close(struct mapping *mapping);

#endif
