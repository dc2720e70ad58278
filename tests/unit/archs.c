#include "cuda/arch.h"
#include "unit.h"

static const char *names_of(const char *text, enum arch_grammar grammar)
{
	struct arch_list list = {0};

	CHECK_TEXT(arch_list_parse(text, grammar, &list), NULL);
	if (list.wants_ptx)
		archs_add_top_ptx(&list.archs);
	return test_joined(archs_names(&list.archs));
}

TEST(a_bare_arch_means_what_each_tool_means_by_it)
{
	CHECK_TEXT(names_of("90 8.0", GRAMMAR_OWN), "sm_80|sm_90|compute_90");
	CHECK_TEXT(names_of("80;90-real", GRAMMAR_CMAKE), "sm_80|sm_90|compute_80");
	CHECK_TEXT(names_of("8.0;9.0", GRAMMAR_TORCH), "sm_80|sm_90");
	CHECK_TEXT(names_of("8.6+PTX 9.0a", GRAMMAR_TORCH), "sm_86|sm_90a|compute_86");
}

TEST(the_first_word_that_is_no_arch_is_named)
{
	CHECK_TEXT(arch_list_parse("80 sm_9x 1000000", GRAMMAR_OWN, &(struct arch_list){0}),
	           "sm_9x");
}

TEST(a_set_of_archs_is_sorted_and_is_read_back_from_its_names)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct list words = list_split(
			random_text(
				"sm_80 |compute_80 |sm_90 |sm_90a |sm_100f |compute_120 |sm_75 ",
				6),
			" ");
		struct archs set = {0}, again = {0};
		struct arch arch;

		for (size_t i = 0; i < words.count; i++) {
			CHECK(arch_parse(words.items[i], &arch));
			archs_add(&set, arch);
		}
		for (size_t i = 1; i < set.count; i++)
			CHECK(arch_compare(set.items[i - 1], set.items[i]) < 0);

		struct list names = archs_names(&set);
		for (size_t i = names.count; i--;) {
			CHECK(arch_parse(names.items[i], &arch));
			archs_add(&again, arch);
		}
		CHECK_LIST(archs_names(&again), test_joined(names));
		list_sort(&names);
		list_sort(&words);
		CHECK_LIST(names, test_joined(words));
	}
}
