#include "state/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/message.h"
#include "base/path.h"
#include "base/sealed.h"
#include "base/stamp.h"
#include "state/owner.h"
#include "state/stale.h"

#define SIDE_HEADING "kmk-wrote 1"

/* A note is named after its file, with a character that no output has in place of each slash. */
static char *side_note_path(const struct configuration *config, const char *name)
{
	return layout_path(config->state, STATE_WROTE, name ? replaced(name, "/", "%") : NULL);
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
	const char *path = path_join(config->build, name), *by_metadata, *by_content;
	char *lines = sealed_read(side_note_path(config, name), SIDE_HEADING);

	return lines && sealed_next(&lines, &by_metadata) && sealed_next(&lines, &by_content) &&
	       (next_hex(&by_metadata) == hash_number(key, stat_cached(path)->stamp.metadata) ||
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

static bool is_member(const struct job *job)
{
	return job->rule->compiles && job->binary;
}

/* Such an output is left out, like one that has yet to be built. */
static bool is_outdated(const struct job *job)
{
	return job->record->status == STATUS_BUILT && job->staleness >= STALE_INPUTS;
}

/* A library's members are listed only when something is wrong with them. */
static bool manifest_lists(struct job *job)
{
	if (!job->rule->name)
		return false;

	enum status status = job_record(job)->status;
	if (status == STATUS_BUILT)
		return !is_member(job) && stat_cached(job->path)->exists;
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

static void manifest_add_output(struct json *json, const struct job *job, enum manifest_form form)
{
	const struct record *record = job->record;
	bool has_file = !is_member(job) && record->sha256 &&
	                (record->status == STATUS_BUILT ||
	                 (record->status == STATUS_SKIPPED && form == MANIFEST_IN_BUILD));
	/* Libraries are installed in LIBDIR, two folders above the manifest. */
	const char *path = concat(form == MANIFEST_INSTALLED && job->rule->binary ? "../../" : "",
	                          job->file, NULL);
	path = job->installed_as ? job->installed_as : path;
	struct list archs = list_split(has_file && record->archs ? record->archs : "", " ");

	json_object(json, NULL);
	json_text(json, "name", job->name);
	json_text(json, "path", is_member(job) ? NULL : path);
	json_text(json, "kind", job->rule->name);
	json_text(json, "status", status_name(record->status));
	json_text(json, "reason", record->reason);
	json_texts(json, "archs", &archs);
	json_count(json, "size", has_file ? (long long)record->size : -1);
	json_text(json, "sha256", has_file ? record->sha256 : NULL);
	json_text(json, "source", job->unit ? job->unit->source : NULL);
	json_text(json, "library", is_member(job) ? job->binary->name : NULL);
	if (job_variant(job))
		json_text(json, "variant", job_variant(job));
	if (record->partial)
		json_bool(json, "partial", true);
	json_end(json);
}

char *manifest_text(const struct plan *plan, const struct jobs *jobs, enum manifest_form form)
{
	struct buffer text = {0};
	struct json json = {.out = &text};

	/* These first members are MANIFEST_START. */
	json_document(&json, 1);
	json_object(&json, "toolkit");
	json_text(&json, "version", plan->toolkit.problem ? NULL : plan->toolkit.version);
	json_end(&json);
	json_rows(&json, "outputs");
	for (size_t i = 0; i < jobs->count; i++)
		manifest_add_output(&json, jobs->items[i], form);
	json_finish(&json);
	return text.data;
}

static uint64_t manifest_key(const struct plan *plan)
{
	struct jobs jobs = manifest_collect(plan);
	uint64_t key = hash_text(0, plan->toolkit.version ? plan->toolkit.version : "");

	for (size_t i = 0; i < jobs.count; i++) {
		const struct job *job = jobs.items[i];
		const struct record *record = job->record;

		if (is_outdated(job))
			continue;
		uint64_t own = hash_text(record->status + record->output.content + record->partial,
		                         job->id);
		own = hash_text(own, job->unit ? job->unit->source : "");
		if (job_variant(job))
			own = hash_text(own, job_variant(job));
		if (job->rule->program)
			own = hash_text(own, job->rule->name);
		if (record->reason)
			own = hash_text(own, record->reason);
		/* A sum, since the goals decide the order of undeclared outputs. */
		key += own;
	}
	return key;
}

bool manifest_is_current(struct plan *plan)
{
	if (side_file_has_key(&plan->config, MANIFEST_NAME, manifest_key(plan)))
		return true;
	if (!side_file_is_foreign(&plan->config, MANIFEST_NAME))
		return false;
	notice(&plan->notices.warnings, "%s", side_file_obstacle(&plan->config, MANIFEST_NAME));
	return true;
}

void manifest_write(const struct plan *plan)
{
	struct jobs all = manifest_jobs(plan), jobs = {0};

	for (size_t i = 0; i < all.count; i++)
		if (!is_outdated(all.items[i]))
			jobs_add(&jobs, all.items[i]);
	side_file_store(&plan->config, MANIFEST_NAME, manifest_text(plan, &jobs, MANIFEST_IN_BUILD),
	                manifest_key(plan));
}
