/*
 * Results of earlier steps, each in a file named for its key. Any number of builds may use one
 * store at once. A result that is missing or damaged is simply not found, and a store that cannot
 * be written keeps nothing, so neither is an error.
 *
 * A file is FOLDER/kmk-store-1/KEY: the line "kmk-store 1", a line with a checksum of the key and
 * the content, and the content. Its time says when it was last used.
 */
#ifndef KMK_STATE_STORE_H
#define KMK_STATE_STORE_H

#include "base/hash.h"
#include "base/text.h"

struct job;

struct store {
	const char *folder;
	uint64_t bound;     /* in bytes */
	int64_t not_before; /* a file time: results that are older are not found */
	/* Or NULL. Once a file behind its keys has been edited, nothing more is kept. */
	const struct job *job;
};

struct store store_open(const char *folder, uint64_t bound);

/* For an entry: a struct without padding or pointers. The first is false if there is none. */
bool store_find(const struct store *store, struct digest key, void *entry, size_t size);
void store_put(const struct store *store, struct digest key, const void *entry, size_t size);

/* Keeps bytes under their own digest, for an entry to refer to. It is NO_DIGEST for no bytes. */
struct digest store_keep(const struct store *store, const struct buffer *content);
struct digest store_keep_file(const struct store *store, const char *path);
/* Replaces the buffer's content with what was kept. */
bool store_fetch(const struct store *store, struct digest digest, struct buffer *content);
bool store_fetch_file(const struct store *store, struct digest digest, const char *path);

#endif
