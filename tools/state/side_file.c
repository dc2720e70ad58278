#include "state/side_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/message.h"
#include "base/path.h"
#include "base/sealed.h"
#include "base/stamp.h"
#include "state/owner.h"

#define SIDE_HEADING "kmk-wrote 1"

/* A note is named after its file, with a character that no output has in place of each slash. */
static char *side_note_path(const struct configuration *config, const char *name)
{
	return layout_path(config->state, PLACE_WROTE, name ? replaced(name, "/", "%") : NULL);
}

static struct claim side_file_claim(const struct configuration *config, const char *name)
{
	const char *path = path_join(config->build, name), *text = file_text(path);
	char *lines = file_text(side_note_path(config, name));
	struct claim claim = {.folder = lines ? config->build : NULL};
	uint64_t keyed = 0;

	for (const char *key, *value; lines && (key = sealed_next(&lines, &value));)
		if (equal(key, "wrote"))
			claim.content = next_hex(&value);
		else if (equal(key, "content"))
			keyed = next_hex(&value);
	/* The first release's notes lack that line, and a note can be lost. */
	if (!claim.content && text &&
	    (keyed == hash_number(0, stamp_take(path).content) ||
	     (equal(name, MANIFEST_NAME) && starts_with(text, MANIFEST_START))))
		claim.content = stamp_take(path).content;
	return claim;
}

bool side_file_store(const struct configuration *config, const char *name, const char *text,
                     uint64_t key)
{
	const char *path = path_join(config->build, name), *old = file_text(path);
	struct claim claim = side_file_claim(config, name);
	struct buffer bytes = {0}, lines = {0};

	buffer_add(&bytes, text);
	bool written = (old && equal(old, text)) || owner_write(path, &claim, &bytes, 0);
	if (!written && errno == EEXIST)
		return false;
	stat_again(path);
	sealed_add(&lines, "key", hash_name(hash_number(key, stat_cached(path)->stamp.metadata)));
	sealed_add(&lines, "content", hash_name(hash_number(key, stamp_take(path).content)));
	sealed_add(&lines, "wrote", hash_name(stamp_take(path).content));
	if (!written || !sealed_write(side_note_path(config, name), SIDE_HEADING, &lines))
		die("cannot write %s: %s; check the folder's permissions and the free space", path,
		    strerror(errno));
	return true;
}

const char *side_file_obstacle(const struct configuration *config, const char *name)
{
	return format("%s is not written, since a file that kernels.mk did not write, or that was "
	              "edited, has that name; remove it, or choose another BUILD_DIR",
	              path_join(config->build, name));
}

void side_file_write(const struct configuration *config, const char *name, const char *text)
{
	if (!side_file_store(config, name, text, 0))
		die("%s", side_file_obstacle(config, name));
}

bool side_file_has_key(const struct configuration *config, const char *name, uint64_t key)
{
	const char *path = path_join(config->build, name), *by_look, *by_content;
	char *lines = sealed_read(side_note_path(config, name), SIDE_HEADING);

	return lines && sealed_next(&lines, &by_look) && sealed_next(&lines, &by_content) &&
	       (next_hex(&by_look) == hash_number(key, stat_cached(path)->stamp.metadata) ||
	        next_hex(&by_content) == hash_number(key, stamp_take(path).content));
}

bool side_file_is_foreign(const struct configuration *config, const char *name)
{
	struct claim claim = side_file_claim(config, name);

	return owner_is_foreign(path_join(config->build, name), &claim);
}

struct list side_file_names(const struct configuration *config)
{
	struct list names = folder_names(side_note_path(config, NULL));

	for (size_t i = 0; i < names.count; i++)
		names.items[i] = replaced(names.items[i], "%", "/");
	return names;
}

void side_file_remove(const struct configuration *config, const char *name)
{
	struct claim claim = side_file_claim(config, name);

	owner_remove(path_join(config->build, name), &claim);
	unlink(side_note_path(config, name));
	owner_remove_folders(config->build, name);
}

void side_files_remove(const struct configuration *config)
{
	struct list names = side_file_names(config);

	for (size_t i = 0; i < names.count; i++)
		side_file_remove(config, names.items[i]);
}
