#include "ship/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/sealed.h"
#include "state/stale.h"

#define SIDE_HEADING "kmk-wrote 1"
#define MANIFEST_START "{\"schema\": 1, \"toolkit\": {\"version\": "

static char *side_note_path(const struct configuration *config, const char *name)
{
	return layout_path(config->state, PLACE_WROTE, name);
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

/* False if a file of the user's has that name. */
static bool side_file_store(const struct configuration *config, const char *name, const char *text,
                            uint64_t key)
{
	const char *path = path_join(config->build, name), *old = file_text(path);
	struct claim claim = side_file_claim(config, name);
	struct buffer bytes = {0}, lines = {0};

	buffer_add(&bytes, text);
	bool written = (old && equal(old, text)) || owner_write(path, &claim, &bytes, 0);
	if (!written && errno == EEXIST)
		return false;
	sight_again(path);
	sealed_add(&lines, "key", hash_name(hash_number(key, sight(path)->stamp.look)));
	sealed_add(&lines, "content", hash_name(hash_number(key, stamp_take(path).content)));
	sealed_add(&lines, "wrote", hash_name(stamp_take(path).content));
	if (!written || !sealed_write(side_note_path(config, name), SIDE_HEADING, &lines))
		die("cannot write %s: %s; mend that, and run make again", path, strerror(errno));
	return true;
}

static const char *side_file_obstacle(const struct configuration *config, const char *name)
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

void side_files_remove(const struct configuration *config)
{
	struct list names = folder_names(side_note_path(config, NULL));

	for (size_t i = 0; i < names.count; i++) {
		struct claim claim = side_file_claim(config, names.items[i]);

		owner_remove(path_join(config->build, names.items[i]), &claim);
	}
}

static bool is_member(const struct job *job)
{
	return job->rule->compiles && job->binary;
}

/* A library's members are listed only when something is wrong with them. */
static bool manifest_lists(struct job *job)
{
	if (!job->rule->name)
		return false;

	enum status status = job_record(job)->status;
	if (status == STATUS_BUILT)
		return !is_member(job) && sight(job->path)->exists;
	return status != STATUS_NONE;
}

static int manifest_order(const void *a, const void *b)
{
	return strcmp((*(struct job *const *)a)->file, (*(struct job *const *)b)->file);
}

static struct jobs manifest_collect(const struct plan *plan)
{
	struct jobs jobs = {0};

	for (size_t i = 0; i < plan->jobs.count; i++)
		if (manifest_lists(plan->jobs.items[i]))
			jobs_add(&jobs, plan->jobs.items[i]);
	for (size_t i = 0; i < plan->absent.count; i++) {
		struct job *job = plan->absent.items[i];

		*job_record(job) = (struct record){.status = STATUS_SKIPPED, .reason = job->skip};
		jobs_add(&jobs, job);
	}
	return jobs;
}

struct jobs manifest_jobs(const struct plan *plan)
{
	struct jobs jobs = manifest_collect(plan);

	if (jobs.count)
		qsort(jobs.items, jobs.count, sizeof(*jobs.items), manifest_order);
	return jobs;
}

static void manifest_add_field(struct buffer *json, const char *name, const char *value)
{
	buffer_printf(json, ", \"%s\": ", name);
	json_add_string(json, value);
}

static void manifest_add_output(struct buffer *json, const struct job *job,
                                enum manifest_place place)
{
	const struct record *record = job->record;
	bool has_file = !is_member(job) && record->sha256 &&
	                (record->status == STATUS_BUILT ||
	                 (record->status == STATUS_SKIPPED && place == MANIFEST_IN_BUILD));
	/* Libraries are installed in LIBDIR, two folders above the manifest. */
	const char *path = concat(place == MANIFEST_INSTALLED && job->rule->binary ? "../../" : "",
	                          job->file, NULL);
	path = job->installed_as ? job->installed_as : path;
	struct list archs = list_split(has_file && record->archs ? record->archs : "", " ");

	buffer_add(json, "  {\"name\": ");
	json_add_string(json, job->name);
	manifest_add_field(json, "path", is_member(job) ? NULL : path);
	manifest_add_field(json, "kind", job->rule->name);
	manifest_add_field(json, "status", status_name(record->status));
	manifest_add_field(json, "reason", record->reason);
	buffer_add(json, ", \"archs\": ");
	json_add_list(json, &archs);
	buffer_printf(json, ", \"size\": %s", has_file ? format("%" PRIu64, record->size) : "null");
	manifest_add_field(json, "sha256", has_file ? record->sha256 : NULL);
	manifest_add_field(json, "source", job->unit ? job->unit->source : NULL);
	manifest_add_field(json, "library", is_member(job) ? job->binary->name : NULL);
	if (job_variant(job))
		manifest_add_field(json, "variant", job_variant(job));
	buffer_add(json, record->partial ? ", \"partial\": true}" : "}");
}

char *manifest_text(const struct plan *plan, const struct jobs *jobs, enum manifest_place place)
{
	struct buffer json = {0};

	buffer_add(&json, MANIFEST_START);
	json_add_string(&json, plan->toolkit.problem ? NULL : plan->toolkit.version);
	buffer_add(&json, "}, \"outputs\": [");
	for (size_t i = 0; i < jobs->count; i++) {
		buffer_add(&json, i ? ",\n" : "\n");
		manifest_add_output(&json, jobs->items[i], place);
	}
	buffer_add(&json, "\n]}\n");
	return json.data;
}

static uint64_t manifest_key(const struct plan *plan)
{
	struct jobs jobs = manifest_collect(plan);
	uint64_t key = hash_text(0, plan->toolkit.version ? plan->toolkit.version : "");

	for (size_t i = 0; i < jobs.count; i++) {
		const struct job *job = jobs.items[i];
		const struct record *record = job->record;

		key = hash_text(key + record->status + record->output.content + record->partial,
		                job->id);
		key = hash_text(key, job->unit ? job->unit->source : "");
		if (job_variant(job))
			key = hash_text(key, job_variant(job));
		if (job->rule->program)
			key = hash_text(key, job->rule->name);
		if (record->reason)
			key = hash_text(key, record->reason);
	}
	return key;
}

static bool manifest_note_holds(const struct plan *plan)
{
	const char *path = path_join(plan->config.build, MANIFEST_NAME), *by_look, *by_content;
	char *lines = sealed_read(side_note_path(&plan->config, MANIFEST_NAME), SIDE_HEADING);
	uint64_t key = manifest_key(plan);

	return lines && sealed_next(&lines, &by_look) && sealed_next(&lines, &by_content) &&
	       (next_hex(&by_look) == hash_number(key, sight(path)->stamp.look) ||
	        next_hex(&by_content) == hash_number(key, stamp_take(path).content));
}

bool manifest_is_current(struct plan *plan)
{
	if (manifest_note_holds(plan))
		return true;

	struct claim claim = side_file_claim(&plan->config, MANIFEST_NAME);
	if (!owner_is_foreign(path_join(plan->config.build, MANIFEST_NAME), &claim))
		return false;
	notice(&plan->notices.warnings, "%s", side_file_obstacle(&plan->config, MANIFEST_NAME));
	return true;
}

void manifest_write(const struct plan *plan)
{
	struct jobs jobs = manifest_jobs(plan);

	side_file_store(&plan->config, MANIFEST_NAME, manifest_text(plan, &jobs, MANIFEST_IN_BUILD),
	                manifest_key(plan));
}
