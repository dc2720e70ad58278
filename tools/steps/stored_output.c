#include "steps/stored_output.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/sealed.h"
#include "cuda/target.h"

/* So many versions of one source's headers, as on as many branches, are remembered. */
enum { OUTPUTS_PER_KEY = 8 };

/* Each digest but the last names content in the store. */
struct output_entry {
	struct digest product, log, inputs, system, dated;
	struct digest folders; /* unset if the product would be the same anywhere */
};

/* The newest first, and then zeroes. */
struct output_entries {
	struct output_entry items[OUTPUTS_PER_KEY];
};

struct store job_store(const struct job *job)
{
	struct store store = store_open(job->config->store.folder, job->config->store.size);

	store.job = job;
	if (job->config->always)
		store.not_before = stat_cached(job->config->request->path)->modified;
	return store;
}

/* For what cannot be known: a key with this in it is one that no other process has. */
static struct digest digest_unique(struct digest digest)
{
	return digest_number(digest_number(digest, (uint64_t)getpid()), clock_ms());
}

static struct digest digest_file(struct digest digest, const char *path)
{
	struct mapping file;

	if (!mapping_open(path, &file))
		return digest_unique(digest);
	digest = digest_bytes(digest, file.data, file.size);
	mapping_close(&file);
	return digest;
}

/* With -### the host compiler prints its command, in which it has spelled out "native". */
static struct digest digest_native_flags(struct digest digest, const struct work *work)
{
	struct list words = command_words(&work->command, WORDS_DECISIVE), argv = {0};
	struct list native = list_split(NATIVE_FLAGS, " ");
	const char *command = list_join(&words, " ");
	struct outcome outcome;

	list_add(&argv, work->job->toolkit->host);
	for (size_t i = 0; i < native.count; i++)
		if (strstr(command, native.items[i]))
			list_add(&argv, native.items[i]);
	if (argv.count == 1)
		return digest;
	list_add_all(&argv, "-###", "-E", "-x", "c", "/dev/null", NULL);
	/* One that it refuses can only be among the .try_flags, which then leave it out. */
	process_run(&argv, &work->environment, &outcome);
	return digest_text(digest, replaced(outcome.output.data, working_folder(), ""));
}

struct digest toolchain_digest(const struct work *work)
{
	static const struct work *asked;
	static struct digest key;
	const struct job *job = work->job;
	const struct stamped *programs = &job->toolkit->programs;

	if (asked == work)
		return key;
	asked = work;
	key = digest_number(digest_file(NO_DIGEST, "/proc/self/exe"), job->toolkit->identity);
	for (size_t i = 0; i < programs->count; i++)
		key = digest_number(key, programs->items[i].stamp.content);
	key = digest_number(key, job->config->environment_key);
	key = digest_native_flags(digest_number(key, job->config->share_ptx), work);
	return key;
}

struct digest folders_digest(const struct job *job)
{
	return digest_text(digest_text(NO_DIGEST, working_folder()), job_temporary(job, NULL));
}

struct digest stored_files_keep(const struct store *store, const struct stamped *files)
{
	struct buffer lines = {0};

	if (files)
		stamped_print(&lines, "file", files);

	struct digest list = store_keep(store, &lines);
	buffer_free(&lines);
	return list;
}

bool stored_files_hold(const struct store *store, struct digest list, struct stamped *files)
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

struct digest stored_dates_keep(const struct store *store, const struct list *dated)
{
	struct buffer lines = {0};

	if (dated->count)
		buffer_printf(&lines, "%s\n%s", hash_name(provenance_hash(dated)),
		              list_join(dated, "\n"));
	return store_keep(store, &lines);
}

bool stored_dates_hold(const struct store *store, struct digest list, struct list *dated)
{
	struct buffer lines = {0};

	if (!store_fetch(store, list, &lines))
		return false;

	char *rest = buffer_text(&lines);
	const char *hash = next_line(&rest);
	*dated = list_split(hash && rest ? rest : "", "\n");
	return !dated->count || equal(hash, hash_name(provenance_hash(dated)));
}

struct digest stored_output_key(const struct work *work)
{
	const struct job *job = work->job;
	struct list words = command_words(&work->command, WORDS_DECISIVE | WORD_ARCH);
	struct digest key = digest_list(digest_text(toolchain_digest(work), job->file), &words);

	key = digest_list(key, &work->command.file_texts);
	return digest_file(digest_number(key, work->record.keys[BY_COMMAND]), job->unit->path);
}

void stored_output_keep(const struct work *work, struct digest key)
{
	const struct job *job = work->job;
	const struct record *record = &work->record;
	const struct stamped *system =
		record->system ? system_set_load(job->config->state, record->system) : NULL;
	struct store store = job_store(job);
	struct output_entries entries = {0};

	if (record->system && !system)
		return;
	store_find(&store, key, &entries, sizeof(entries));
	memmove(entries.items + 1, entries.items, sizeof(entries) - sizeof(*entries.items));
	entries.items[0] = (struct output_entry){
		.product = store_keep_file(&store, work->product),
		.log = store_keep(&store, &work->log),
		.inputs = stored_files_keep(&store, &record->inputs),
		.system = stored_files_keep(&store, system),
		.dated = stored_dates_keep(&store, &record->dated),
		.folders = work->holds_paths ? folders_digest(job) : NO_DIGEST,
	};
	store_put(&store, key, &entries, sizeof(entries));
}

static bool restore_entry(struct work *work, const struct store *store,
                          const struct output_entry *entry)
{
	const struct job *job = work->job;
	struct stamped inputs = {0}, system = {0};
	struct list dated = {0};
	struct buffer log = {0};

	if (!digest_is_set(entry->product) ||
	    (digest_is_set(entry->folders) && !digest_equal(entry->folders, folders_digest(job))) ||
	    !stored_dates_hold(store, entry->dated, &dated) ||
	    !stored_files_hold(store, entry->inputs, &inputs) ||
	    !stored_files_hold(store, entry->system, &system) ||
	    !store_fetch(store, entry->log, &log))
		return false;

	const char *set = system.count ? system_set_save(job->config->state, &system) : NULL;
	if ((system.count && !set) || !store_fetch_file(store, entry->product, work->product))
		return false;
	work->record.inputs = inputs;
	work->record.system = set;
	work->record.dated = dated;
	work->log = log;
	return true;
}

bool stored_output_restore(struct work *work, struct digest key)
{
	struct store store = job_store(work->job);
	struct output_entries entries = {0};

	store_find(&store, key, &entries, sizeof(entries));
	for (size_t i = 0; i < OUTPUTS_PER_KEY; i++)
		if (restore_entry(work, &store, &entries.items[i]))
			return true;
	return false;
}
