#include "ship/receipt.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/sealed.h"

#define RECEIPT_HEADING "kmk-installed 1"

void receipt_add(struct receipt *receipt, const char *path, const char *digest)
{
	list_add(&receipt->paths, path);
	list_add(&receipt->digests, digest);
}

bool receipt_load(const char *path, struct receipt *receipt)
{
	char *rest = sealed_read(path, RECEIPT_HEADING);

	for (const char *key, *value; rest && (key = sealed_next(&rest, &value));) {
		size_t length = strcspn(value, " ");

		if (equal(key, "folder"))
			list_add(&receipt->folders, value);
		else if (equal(key, "file") && value[length])
			receipt_add(receipt, value + length + 1, copy_span(value, length));
	}
	return rest != NULL;
}

void receipt_save(const char *path, const struct receipt *receipt)
{
	struct buffer lines = {0};

	for (size_t i = 0; i < receipt->paths.count; i++)
		sealed_add(&lines, "file",
		           concat(receipt->digests.items[i], " ", receipt->paths.items[i], NULL));
	sealed_add_each(&lines, "folder", &receipt->folders);
	if (!sealed_write(path, RECEIPT_HEADING, &lines))
		die("cannot write %s: %s; choose another PREFIX or DESTDIR, or install as its "
		    "owner",
		    path, strerror(errno));
}

/* NULL if nothing is there. */
static const char *receipt_digest_at(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	struct buffer bytes = {0};

	if (length >= 0)
		return sha256_hex(target, (size_t)length);

	const char *digest = file_read(path, &bytes) ? sha256_hex(bytes.data, bytes.size) : NULL;
	buffer_free(&bytes);
	return digest;
}

size_t receipt_remove_files(const struct receipt *receipt, const char *destdir,
                            const struct map *kept)
{
	struct map ours = {0}, visited = {0};
	size_t removed = 0;

	for (size_t i = 0; i < receipt->paths.count; i++)
		map_mark(&ours, concat(receipt->digests.items[i], receipt->paths.items[i], NULL));
	for (size_t i = 0; i < receipt->paths.count; i++) {
		const char *name = receipt->paths.items[i], *path = concat(destdir, name, NULL);
		const char *digest = map_get(kept, name) ? NULL : receipt_digest_at(path);

		if (!digest || !map_mark(&visited, name))
			continue;
		if (!map_get(&ours, concat(digest, name, NULL)))
			warn("%s has changed since it was installed, so it stays", path);
		else if (unlink(path) == 0)
			removed++;
		else
			die("cannot remove %s: %s; run make as its owner", path, strerror(errno));
	}
	return removed;
}

void receipt_remove_folders(struct receipt *receipt, const char *destdir)
{
	struct list left = {0};

	list_sort(&receipt->folders);
	for (size_t i = receipt->folders.count; i--;)
		if (rmdir(concat(destdir, receipt->folders.items[i], NULL)) != 0 && errno != ENOENT)
			list_add(&left, receipt->folders.items[i]);
	list_sort(&left);
	receipt->folders = left;
}
