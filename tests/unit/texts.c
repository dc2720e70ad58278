#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/words.h"
#include "compiler/depfile.h"
#include "config/makefiles.h"
#include "unit.h"

#define AWKWARD "a|-| |\t|'|\"|\\|$|#|*|\n|,|ö|`"

TEST(quoted_words_are_split_into_the_same_words)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct list words = {0}, again = {0};

		for (size_t count = random_below(4); count; count--)
			list_add(&words, random_text(AWKWARD, 5));
		CHECK(words_split(words_join(&words), &again) && again.count == words.count);
		CHECK_LIST(again, test_joined(words));
	}
	CHECK(!words_split("-DA='open", &(struct list){0}));
}

TEST(a_value_in_a_template_is_never_taken_for_a_mark)
{
	CHECK_TEXT(text_filled("@A@ @B@@A@", "@B@", "@A@", "@A@", "@B@", NULL), "@B@ @A@@B@");
	CHECK_TEXT(text_filled("", "@A@", "x", NULL), "");
}

TEST(sizes_are_read_in_powers_of_1024)
{
	uint64_t size = 0;

	CHECK(parse_size("2G", &size) && size == 2ULL << 30);
	CHECK(parse_size("48KiB", &size) && size == 49152);
	CHECK(!parse_size("2X", &size) && !parse_size("-1", &size) && !parse_size("", &size));
	CHECK(!parse_size("99999999999999T", &size));
}

TEST(JSON_has_one_layout)
{
	struct json json = {.out = &(struct buffer){0}};

	json_document(&json, 1);
	json_rows(&json, "rows");
	json_object(&json, NULL);
	json_count(&json, "unknown", -1);
	json_integer(&json, "least", INT64_MIN);
	json_rows(&json, "none");
	json_end(&json);
	json_end(&json);
	json_decimal(&json, NULL, NAN, 2);
	json_text(&json, NULL, "\x1b\xff");
	json_finish(&json);
	CHECK_TEXT(json.out->data,
	           "{\"schema\": 1, \"rows\": [\n"
	           "  {\"unknown\": null, \"least\": -9223372036854775808, \"none\": []},\n"
	           "  null,\n  \"\\u001b\\ufffd\"\n]}\n");
}

TEST(what_is_written_as_JSON_is_read_back)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *key = random_text(AWKWARD, 4),
			   *text = random_text(AWKWARD "|\x01|😀", 8);
		struct json json = {.out = &(struct buffer){0}};
		struct json_value value;

		json_object(&json, NULL);
		json_text(&json, key, text);
		json_finish(&json);
		CHECK_TEXT(json_parse(json.out->data, json.out->size, &value), NULL);
		CHECK_TEXT(json_member(&value, key)->text, text);
	}
}

TEST(a_map_knows_the_keys_that_a_list_does)
{
	struct map map = {0};
	struct list list = {0};

	for (int round = 0; round < ROUNDS; round++) {
		const char *key = random_text("a|b|c|d", 6);

		CHECK(map_mark(&map, key) == !list_has(&list, key));
		list_add_new(&list, key);
	}
	CHECK(map.count == list.count);
}

TEST(a_dependency_file_gives_the_prerequisites_of_its_first_rule)
{
	CHECK_LIST(depfile_parse("k.o : ./k.cu \\\n a\\ b.h k.cu\n\nc.h:\n", WRITTEN_BY_NVCC),
	           "k.cu|a b.h");
	CHECK_LIST(depfile_parse("no rule", WRITTEN_BY_GCC), "");
}

TEST(a_name_that_gcc_escaped_is_read_back)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *name = concat("a", random_text("b| |#|$|ö|%|'", 6), ".h", NULL);
		const char *escaped = text_filled(name, " ", "\\ ", "#", "\\#", "$", "$$", NULL);

		CHECK_LIST(depfile_parse(format("k.o: k.c \\\n %s\n", escaped), WRITTEN_BY_GCC),
		           concat("k.c|", name, NULL));
	}
}

TEST(a_makefile_in_shared_memory_is_read_like_any_other)
{
	char path[] = "/dev/shm/kmk-unit-XXXXXX";
	struct list paths = {0};

	CHECK(mkstemp(path) >= 0 && file_write(path, "export A\n", strlen("export A\n")));
	list_add(&paths, path);

	struct makefiles *makefiles = makefiles_scan(&paths);
	unlink(path);
	CHECK_LIST(makefiles->exported, "A");
}
