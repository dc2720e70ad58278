/*
 * The stored formats. The first line says which, and the rest gets a valid seal, since a mutation
 * would never keep one. What is loaded must be the same after it is saved and loaded again.
 */
#include "base/hash.h"
#include "base/memory.h"
#include "base/sealed.h"
#include "compiler/host.h"
#include "config/layout.h"
#include "ship/install.h"
#include "state/history.h"
#include "state/invocation.h"
#include "state/manifest.h"
#include "state/record.h"
#include "state/store.h"
#include "text.h"

#define ID "0123456789abcdef"

static char *state_file(enum state_entry place, const char *name, const char *text)
{
	return scratch_file(layout_path(".", place, name), text);
}

static char *with_seal(const char *text)
{
	return format("%send %s\n", text, hash_name(hash_bytes(0, text, strlen(text))));
}

static void require_same_text(const char *a, const char *b)
{
	require(a && b ? equal(a, b) : a == b);
}

static void require_same_files(const struct stamped *a, const struct stamped *b)
{
	require(a->count == b->count);
	for (size_t i = 0; i < a->count; i++)
		require(equal(a->items[i].path, b->items[i].path) &&
		        a->items[i].stamp.metadata == b->items[i].stamp.metadata &&
		        a->items[i].stamp.content == b->items[i].stamp.content);
}

static void fuzz_record(const char *text)
{
	struct record record, again;

	if (!record_parse(copy_text(text), &record))
		return;

	const char *id = job_id(record.file);
	require(status_name(record.status) && record_save(scratch, &record));
	/* Only a name in the build folder is taken, whole or damaged. */
	bool taken = record_load(scratch, id, &again);
	if (taken) {
		require(*again.file != '/' && !starts_with(path_fold(again.file), "../"));
		require(again.status == record.status && again.partial == record.partial &&
		        again.output.content == record.output.content &&
		        !memcmp(again.keys, record.keys, sizeof(record.keys)));
		require_same_text(again.flaw, record.flaw);
		require_same(&again.warnings, &record.warnings);
		require_same(&again.matched, &record.matched);
		require_same_files(&again.inputs, &record.inputs);
		require_same_files(&again.byproducts, &record.byproducts);
		record_claim(&again, scratch);
	}
	require(record_salvage(scratch, id, &again) == taken);
	remove_tree(record_path(scratch, id));
}

static void fuzz_system_set(const char *text)
{
	state_file(STATE_SYSTEM, ID, with_seal(text));

	struct stamped *files = system_set_load(scratch, ID);
	const char *name = files ? system_set_save(scratch, files) : NULL;
	require(name);
	require_same_files(system_set_load(scratch, name), files);
	remove_tree(layout_path(scratch, STATE_SYSTEM, name));
}

static void fuzz_journal(const char *text)
{
	state_file(STATE_JOURNALS, ID, with_seal(text));

	struct journal journal = journal_load(scratch, ID);
	journal_save(scratch, ID, &journal);

	struct journal again = journal_load(scratch, ID);
	require(again.count == journal.count);
	for (size_t i = 0; i < again.count; i++)
		require(equal(again.steps[i].name, journal.steps[i].name) &&
		        again.steps[i].duration == journal.steps[i].duration &&
		        again.steps[i].reused == journal.steps[i].reused);
	require_same_text(again.note, journal.note);
	require_same_text(again.diagnostics, replaced(journal.diagnostics, "\r\n", "\n"));
}

/* The job has no toolkit, so its invocation of today is empty, and all of the old one has gone. */
static void fuzz_invocation(const char *text)
{
	struct configuration config = {.state = scratch,
	                               .request = request_parse(copy_text("kmk-request 2\n"))};
	struct toolkit toolkit = {.problem = "none"};
	struct record record = {.status = STATUS_BUILT};
	struct rule rule = {.command = host_compile_command};
	struct job job = {.rule = &rule,
	                  .config = &config,
	                  .toolkit = &toolkit,
	                  .id = ID,
	                  .record = &record,
	                  .staleness = STALE_WHOLLY,
	                  .why = "flags changed"};
	const char *tie = hash_name(hash_bytes(0, record.keys, BY_CHECKS * sizeof(*record.keys)));

	state_file(STATE_INVOCATIONS, ID, with_seal(format("%s\nkeys %s\n", text, tie)));
	require(starts_with(invocation_why(&job), job.why));
	require(invocation_drift(&job, "13000 80").count != 1);
}

static void fuzz_receipt(const char *text)
{
	struct receipt receipt = {0}, again = {0};
	const char *path = scratch_file(RECEIPT_NAME, text);

	receipt_load(path, &receipt);
	receipt_save(path, &receipt);
	require(receipt_load(path, &again));
	require_same(&again.paths, &receipt.paths);
	require_same(&again.digests, &receipt.digests);
	require_same(&again.folders, &receipt.folders);
}

static void fuzz_side_note(const char *text)
{
	struct configuration config = {.build = scratch, .state = scratch};

	scratch_file("side", "ours");
	state_file(STATE_WROTE, "side", with_seal(text));
	side_file_has_key(&config, "side", 1);
	side_file_is_foreign(&config, "side");
}

/* The text as a file of the store, as its count of bytes, and as content to keep. */
static void fuzz_store(const char *text)
{
	struct store store = store_open(scratch, 1 << 20);
	struct digest key = {1, 2};
	struct buffer content = {0}, fetched = {0}, rewritten = {0};
	const char *path = scratch_file(path_join(store.folder, digest_name(key)), text);

	/* libFuzzer can learn a checksum. What is taken must be just what the store writes. */
	if (store_fetch(&store, key, &fetched)) {
		remove_tree(path);
		store_put(&store, key, fetched.data, fetched.size);
		require(file_read(path, &rewritten) && equal(rewritten.data, text));
	} else {
		require(!fetched.size);
	}
	scratch_file(path_join(store.folder, "size"), strchr(text, '\n') + 1);
	buffer_add(&content, text);
	require(store_fetch(&store, store_keep(&store, &content), &fetched) &&
	        equal(fetched.data, text));
	remove_tree(store.folder);
}

static void fuzz_text(char *text)
{
	static const struct {
		const char *heading;
		void (*fuzz)(const char *);
	} formats[] = {
		{"kmk-record 1", fuzz_record},     {"kmk-system 1", fuzz_system_set},
		{"kmk-journal 1", fuzz_journal},   {"kmk-invocation 1", fuzz_invocation},
		{"kmk-installed 1", fuzz_receipt}, {"kmk-wrote 1", fuzz_side_note},
		{"kmk-store 1", fuzz_store},
	};

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		const char *heading = formats[i].heading;
		const char *lines = after_prefix(text, concat(heading, "\n", NULL));

		sealed_open(copy_text(text), strlen(text), heading);
		if (!lines)
			continue;

		char *sealed = with_seal(text);
		require_same_text(sealed_open(sealed, strlen(sealed), heading), lines);
		formats[i].fuzz(text);
	}
}
