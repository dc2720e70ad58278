#include "ship/receipt.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/sealed.h"

#define RECEIPT_HEADING "kmk-installed 1"

void receipt_add(struct receipt *receipt, const char *path, const char *digest)
{
	struct claim *claim = map_get(&receipt->claims, path);

	if (!claim) {
		claim = allocate(sizeof(*claim));
		map_put(&receipt->claims, path, claim);
	}
	list_add(&claim->digests, digest);
	list_add(&receipt->paths, path);
	list_add(&receipt->digests, digest);
}

const struct claim *receipt_claim(const struct receipt *receipt, const char *path)
{
	static const struct claim none;
	const struct claim *claim = map_get(&receipt->claims, path);

	return claim ? claim : &none;
}

bool receipt_load(const char *path, struct receipt *receipt)
{
	char *whole = sealed_read(path, RECEIPT_HEADING), *rest = whole ? whole : file_text(path);

	for (const char *key, *value; rest && (key = sealed_next(&rest, &value));) {
		size_t length = strcspn(value, " ");

		if (equal(key, "folder"))
			list_add(&receipt->folders, value);
		else if (equal(key, "file") && value[length])
			receipt_add(receipt, value + length + 1, copy_span(value, length));
	}
	return whole != NULL;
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

size_t receipt_remove_files(const struct receipt *receipt, const char *destdir,
                            const struct map *kept)
{
	struct map visited = {0};
	size_t removed = 0;

	for (size_t i = 0; i < receipt->paths.count; i++) {
		const char *name = receipt->paths.items[i], *path = concat(destdir, name, NULL);

		if (map_get(kept, path_real_folder(path)) || !map_mark(&visited, name) ||
		    !file_or_link_exists(path))
			continue;
		if (owner_remove(path, receipt_claim(receipt, name)))
			removed++;
		else if (errno == EEXIST)
			warn("%s has changed since it was installed, so it stays", path);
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
