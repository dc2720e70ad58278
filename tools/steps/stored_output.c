#include "steps/stored_output.h"

#include "base/path.h"
#include "base/sealed.h"
#include "base/version.h"

/* Each but the last names content in the store. */
struct output_entry {
	struct digest product, log, inputs, system;
	struct digest place; /* unset if the product would be the same anywhere */
};

struct store earlier_store(const struct job *job)
{
	struct store store = store_open(job->config->store, job->config->store_size);

	if (job->config->always)
		store.not_before = sight(request.path)->modified;
	return store;
}

struct digest earlier_toolchain(const struct job *job)
{
	struct digest key =
		digest_number(digest_text(NO_DIGEST, KMK_VERSION), job->toolkit->identity);

	return digest_number(digest_number(key, job->config->environment_key),
	                     job->config->share_ptx);
}

struct digest earlier_place(const struct job *job)
{
	return digest_text(digest_text(NO_DIGEST, working_folder()), job_temporary(job, NULL));
}

struct digest earlier_keep_files(const struct store *store, const struct stamped *files)
{
	struct buffer lines = {0};

	if (files)
		stamped_print(&lines, "file", files);

	struct digest list = store_keep(store, &lines);
	buffer_free(&lines);
	return list;
}

bool earlier_files_hold(const struct store *store, struct digest list, struct stamped *files)
{
	struct buffer lines = {0};
	bool renewed = false;

	if (!store_fetch(store, list, &lines))
		return false;

	char *rest = buffer_text(&lines);
	for (const char *value; sealed_next(&rest, &value);)
		stamped_parse(files, value);
	return !stamped_changed(files, &renewed);
}

/* With the source's content in it, each branch that differs there has an entry of its own. */
static struct digest output_key(const struct job *job, const struct record *record)
{
	struct digest key = digest_text(earlier_toolchain(job), job->file);

	key = digest_number(digest_number(key, record->keys[BY_COMMAND]), record->keys[BY_ARCHS]);
	return digest_number(key, stamp_take(job->unit->path).content);
}

void earlier_keep(const struct job *job, const struct record *record, const char *product,
                  const struct buffer *log, bool placed)
{
	struct store store = earlier_store(job);
	const struct stamped *system =
		record->system ? system_set_load(job->config->state, record->system) : NULL;

	if (record->system && !system)
		return;

	struct output_entry entry = {
		.product = store_keep_file(&store, product),
		.log = store_keep(&store, log),
		.inputs = earlier_keep_files(&store, &record->inputs),
		.system = earlier_keep_files(&store, system),
		.place = placed ? earlier_place(job) : NO_DIGEST,
	};
	store_put(&store, output_key(job, record), &entry, sizeof(entry));
}

bool earlier_restore(const struct job *job, struct record *record, const char *product,
                     struct buffer *log)
{
	struct store store = earlier_store(job);
	struct stamped inputs = {0}, system = {0};
	struct output_entry entry;
	struct buffer said = {0};

	if (!store_find(&store, output_key(job, record), &entry, sizeof(entry)) ||
	    (digest_is_set(entry.place) && !digest_equal(entry.place, earlier_place(job))) ||
	    !earlier_files_hold(&store, entry.inputs, &inputs) ||
	    !earlier_files_hold(&store, entry.system, &system) ||
	    !store_fetch(&store, entry.log, &said))
		return false;

	const char *set = system.count ? system_set_save(job->config->state, &system) : NULL;
	if ((system.count && !set) || !store_fetch_file(&store, entry.product, product))
		return false;
	record->inputs = inputs;
	record->system = set;
	*log = said;
	return true;
}
