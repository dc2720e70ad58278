#include <fnmatch.h>
#include <string.h>

#include "base/glob.h"
#include "base/path.h"
#include "unit.h"

TEST(a_path_is_taken_apart)
{
	CHECK_TEXT(path_folder("a/b/c.cu"), "a/b");
	CHECK_TEXT(path_folder("c.cu"), ".");
	CHECK_TEXT(path_folder("/c.cu"), "/");
	CHECK_TEXT(path_stem("a.b/c.sm_80.cubin"), "c.sm_80");
	CHECK_TEXT(path_extension("a.b/c"), "");
	CHECK_TEXT(path_below("build/k.o", "build"), "k.o");
	CHECK_TEXT(path_below("builder/k.o", "build"), NULL);
}

TEST(cleaning_keeps_a_step_up_since_a_link_may_be_before_it)
{
	CHECK_TEXT(path_clean("./a//b/../c/"), "a/b/../c");
	CHECK_TEXT(path_fold("./a//b/../c/"), "a/c");
	CHECK_TEXT(path_fold("a/../../c"), "../c");
}

TEST(a_folded_path_is_where_a_walk_of_its_parts_ends)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *path = concat("/1/2/3/4/5/6/7/8/9/",
		                          random_text("a/|b.c/|../|./|/|..a/", 8), NULL);
		struct list parts = list_split(path, "/"), walk = {0};

		for (size_t i = 0; i < parts.count; i++)
			if (equal(parts.items[i], ".."))
				walk.count--;
			else if (!equal(parts.items[i], "."))
				list_add(&walk, parts.items[i]);
		CHECK_TEXT(path_fold(path), concat("/", list_join(&walk, "/"), NULL));
	}
}

TEST(a_relative_path_leads_from_its_folder_to_its_goal)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *from = concat("/r", random_text("/a|/ab|/b", 4), NULL);
		const char *to = concat("/r", random_text("/a|/ab|/b", 4), NULL);

		CHECK_TEXT(path_fold(path_join(from, path_relative(from, to))), to);
	}
}

TEST(two_stars_stand_for_any_number_of_folders)
{
	CHECK(glob_matches("src/**/*.cu", "src/k.cu"));
	CHECK(glob_matches("src/**/*.cu", "src/a/b/k.cu"));
	CHECK(!glob_matches("src/*.cu", "src/a/k.cu"));
	CHECK(!glob_matches("src/**/*.cu", "src2/k.cu"));
}

TEST(other_wildcards_match_as_the_C_library_does)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *path = concat(random_text("a|b|c|a/", 4), "b", NULL);
		const char *pattern = concat(random_text("a|b|a*|*b|?|[ab]|[!a]|a/", 4), "?", NULL);

		if (!strstr(pattern, "**"))
			CHECK(glob_matches(pattern, path) == !fnmatch(pattern, path, FNM_PATHNAME));
	}
}
