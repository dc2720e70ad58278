#include <string.h>

#include "base/asset.h"
#include "base/file.h"
#include "base/sealed.h"
#include "graph/job.h"
#include "state/record.h"
#include "unit.h"

/* The assembler embeds these too, by their paths from tools/assets. */
#define SAMPLE "../../tests/fixtures/record-1-provenance/build/.kmk/records/"
ASSET(sample_with_line_table, SAMPLE "d1fb6986a4c5e441");
ASSET(sample_with_lto, SAMPLE "2bbacc9a927d63eb");

static struct record open_sample(const char *id, const char *text)
{
	struct record record = {0};

	CHECK(make_folders("state/records") &&
	      file_write(record_path("state", id), text, strlen(text)) &&
	      record_load("state", id, &record));
	return record;
}

TEST(stored_records_give_their_provenance_and_the_inputs_for_the_link)
{
	struct record cubin = open_sample("d1fb6986a4c5e441", sample_with_line_table);
	struct record object = open_sample("2bbacc9a927d63eb", sample_with_lto);

	CHECK(cubin.provenance == 0x990c3de5b34338f1 && !cubin.incomplete);
	CHECK_LIST(cubin.dated, "/tmp/sample/lines.cu");
	CHECK_LIST(object.for_link, "table.bin");
}

TEST(a_sealed_file_opens_only_if_it_is_whole_and_of_its_version)
{
	struct buffer lines = {0}, text = {0};

	sealed_add(&lines, "key", "two\nlines");
	CHECK(sealed_write("sealed", "kmk-test 1", &lines) && file_read("sealed", &text));
	CHECK_TEXT(sealed_read("sealed", "kmk-test 1"), "key two lines\n");
	CHECK_TEXT(sealed_read("sealed", "kmk-test 2"), NULL);
	for (size_t i = 0; i + 1 < text.size; i++) {
		char *damaged = copy_text(text.data);

		damaged[i] ^= 1;
		CHECK_TEXT(sealed_open(damaged, text.size, "kmk-test 1"), NULL);
		CHECK_TEXT(sealed_open(copy_span(text.data, i), i, "kmk-test 1"), NULL);
	}
}

TEST(a_saved_record_is_loaded_as_it_was)
{
	for (int round = 0; round < 100; round++) {
		struct record saved = {.file = concat("k", random_text("a|.|-|ö", 5), NULL),
		                       .status = round % 2 ? STATUS_SKIPPED : STATUS_FAILED,
		                       .reason =
		                               concat("a", random_text("a| b|'|\\|end 1", 6), NULL),
		                       .extra = round % 3,
		                       .duration = random_below(1 << 30)},
			      loaded;

		for (int i = 0; i < BY_COUNT; i++)
			saved.keys[i] = (uint64_t)random_below(1 << 30) << 33;
		CHECK(record_save("state", &saved) &&
		      record_load("state", job_id(saved.file), &loaded));
		CHECK_TEXT(loaded.file, saved.file);
		CHECK_TEXT(loaded.reason, saved.reason);
		CHECK(loaded.status == saved.status && loaded.extra == saved.extra &&
		      loaded.duration == saved.duration);
		CHECK(memcmp(loaded.keys, saved.keys, sizeof(saved.keys)) == 0);
	}
}
