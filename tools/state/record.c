#include "state/record.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/sealed.h"
#include "graph/job.h"

#define RECORD_HEADING "kmk-record 1"
#define SET_HEADING "kmk-system 1"

/* Raise it when records begin to list a new kind of input, which those on the disk then lack. */
enum { INPUTS_REVISION = 1 };

static struct map set_changes;
/* The sets whose files were only touched, to be stamped anew. */
static struct list touched_sets;

const char *status_name(enum status status)
{
	static const char *const names[] = {"none", "built", "skipped", "failed"};

	return names[status];
}

char *record_path(const char *state, const char *id)
{
	return layout_path(state, STATE_RECORDS, id);
}

static void record_read_state(struct record *record, const char *value)
{
	record->status = (enum status)(next_hex(&value) & 3);
	record->owner = next_hex(&value);
	record->extra = next_hex(&value);
	record->held = next_hex(&value);
	record->retry = next_hex(&value);
	record->incomplete = next_hex(&value) != INPUTS_REVISION;
	record->started = next_hex(&value);
	record->duration = next_hex(&value);
	record->peak = next_hex(&value);
	for (size_t i = 0; i < BY_COUNT; i++)
		record->keys[i] = next_hex(&value);
}

static void record_read_output(struct record *record, const char *value)
{
	record->output.metadata = next_hex(&value);
	record->output.content = next_hex(&value);
	record->size = next_hex(&value);
	record->sha256 = value;
}

bool record_parse(char *lines, struct record *record)
{
	*record = (struct record){0};
	for (const char *key, *value; (key = sealed_next(&lines, &value));) {
		if (equal(key, "input"))
			stamped_parse(&record->inputs, value);
		else if (equal(key, "file"))
			record->file = value;
		else if (equal(key, "state"))
			record_read_state(record, value);
		else if (equal(key, "output"))
			record_read_output(record, value);
		else if (equal(key, "archs"))
			record->archs = value;
		else if (equal(key, "system"))
			record->system = value;
		else if (equal(key, "reason"))
			record->reason = value;
		else if (equal(key, "flaw"))
			record->flaw = value;
		else if (equal(key, "warning"))
			list_add(&record->warnings, value);
		else if (equal(key, "byproduct"))
			stamped_parse(&record->byproducts, value);
		else if (equal(key, "partial"))
			record->partial = next_hex(&value);
		else if (equal(key, "for-link"))
			list_add(&record->for_link, value);
		else if (equal(key, "provenance"))
			record->provenance = next_hex(&value);
		else if (equal(key, "dated"))
			list_add(&record->dated, value);
		else if (equal(key, "matched"))
			list_add(&record->matched, value);
	}
	return record->file && record->status != STATUS_NONE;
}

/* What a record names gets deleted one day, so it must lie in the build folder. */
static bool record_may_name(const char *id, const char *file)
{
	return *file && *file != '/' && !starts_with(file, "../") && !strstr(file, "/../") &&
	       next_hex(&id) == hash_text(0, file);
}

bool record_load(const char *state, const char *id, struct record *record)
{
	char *lines = sealed_read(record_path(state, id), RECORD_HEADING);

	if (lines && record_parse(lines, record) && record_may_name(id, record->file))
		return true;
	*record = (struct record){0};
	return false;
}

bool record_salvage(const char *state, const char *id, struct record *record)
{
	char *text = file_text(record_path(state, id));

	*record = (struct record){0};
	if (text)
		record_parse(text, record);
	if (record->file && record_may_name(id, record->file))
		return true;
	*record = (struct record){0};
	return false;
}

struct claim record_claim(const struct record *record, const char *build)
{
	if (record->held || !record->output.content)
		return (struct claim){0};

	/* libk.so.1 is a link to libk.so. */
	const char *version = strstr(record->file, ".so.");
	return (struct claim){
		.content = record->output.content,
		.link = version ? copy_span(record->file, (size_t)(version - record->file) + 3)
	                        : NULL,
		/* No build would bring an undeclared output back, so an edit of one is meant. */
		.folder = record->extra ? NULL : build};
}

bool record_save(const char *state, const struct record *record)
{
	const uint64_t numbers[] = {
		record->status,  record->owner,    record->extra,
		record->held,    record->retry,    record->incomplete ? 0 : INPUTS_REVISION,
		record->started, record->duration, record->peak};
	struct buffer lines = {0};

	sealed_add(&lines, "file", record->file);
	buffer_add(&lines, "state");
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		buffer_printf(&lines, " %" PRIx64, numbers[i]);
	for (size_t i = 0; i < BY_COUNT; i++)
		buffer_printf(&lines, " %" PRIx64, record->keys[i]);
	buffer_printf(&lines, "\noutput %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n",
	              record->output.metadata, record->output.content, record->size,
	              record->sha256 ? record->sha256 : "");
	sealed_add(&lines, "archs", record->archs);
	sealed_add(&lines, "reason", record->reason);
	sealed_add(&lines, "flaw", record->flaw);
	sealed_add_each(&lines, "warning", &record->warnings);
	sealed_add(&lines, "system", record->system);
	stamped_print(&lines, "input", &record->inputs);
	stamped_print(&lines, "byproduct", &record->byproducts);
	sealed_add(&lines, "partial", record->partial ? hash_name(record->partial) : NULL);
	sealed_add_each(&lines, "for-link", &record->for_link);
	sealed_add(&lines, "provenance", record->provenance ? hash_name(record->provenance) : NULL);
	sealed_add_each(&lines, "dated", &record->dated);
	sealed_add_each(&lines, "matched", &record->matched);
	return sealed_write(record_path(state, job_id(record->file)), RECORD_HEADING, &lines);
}

static char *system_set_path(const char *state, const char *name)
{
	return layout_path(state, STATE_SYSTEM, name);
}

static bool system_set_write(const char *state, const char *name, const struct stamped *files)
{
	struct buffer lines = {0};

	stamped_print(&lines, "input", files);
	return sealed_write(system_set_path(state, name), SET_HEADING, &lines);
}

const char *system_set_save(const char *state, const struct stamped *files)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < files->count; i++)
		hash = hash_number(hash_text(hash, files->items[i].path),
		                   files->items[i].stamp.content);

	const char *name = hash_name(hash);
	return system_set_load(state, name) || system_set_write(state, name, files) ? name : NULL;
}

struct stamped *system_set_load(const char *state, const char *name)
{
	char *lines = sealed_read(system_set_path(state, name), SET_HEADING);

	if (!lines)
		return NULL;
	struct stamped *files = allocate(sizeof(*files));
	for (const char *value; sealed_next(&lines, &value);)
		stamped_parse(files, value);
	return files;
}

char *describe_change(const struct stamped_file *file)
{
	const char *what = file->stamp.content == CONTENT_UNKNOWN
	                           ? " changed during its last compile"
	                   : file->stamp.content == CONTENT_ABSENT ? " appeared"
	                   : stat_cached(file->path)->exists       ? " changed"
	                                                           : " is gone";

	/* Behind a symbolic link, "x/.." is another folder. */
	const char *folder = path_folder(file->path);
	bool folds = stat_cached(folder)->identity == stat_cached(path_fold(folder))->identity ||
	             !stat_cached(folder)->exists;

	return concat(folds ? path_fold(file->path) : file->path, what, NULL);
}

static char *system_set_examine(const char *state, const char *name)
{
	struct stamped *files = system_set_load(state, name);
	bool renewed = false;

	if (!files)
		return "its list of system headers is lost";
	const struct stamped_file *changed = stamped_changed(files, &renewed);
	if (changed)
		return describe_change(changed);
	if (renewed)
		list_add_new(&touched_sets, name);
	return "";
}

const char *system_set_change(const char *state, const char *name)
{
	char *change = map_get(&set_changes, name);

	if (!change) {
		change = system_set_examine(state, name);
		map_put(&set_changes, name, change);
	}
	return *change ? change : NULL;
}

void system_sets_refresh(const char *state)
{
	for (size_t i = 0; i < touched_sets.count; i++) {
		struct stamped *files = system_set_load(state, touched_sets.items[i]);
		bool renewed = false;

		if (files && !stamped_changed(files, &renewed))
			system_set_write(state, touched_sets.items[i], files);
	}
	touched_sets.count = 0;
}

void system_sets_forget(void)
{
	map_free(&set_changes);
}
