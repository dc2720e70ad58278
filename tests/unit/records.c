#include <string.h>

#include "base/file.h"
#include "base/sealed.h"
#include "graph/job.h"
#include "state/record.h"
#include "unit.h"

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
