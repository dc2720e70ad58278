#include <string.h>

#include "base/map.h"
#include "base/words.h"
#include "compiler/flag_words.h"
#include "config/flags.h"
#include "config/variants.h"
#include "unit.h"

static struct flags parsed(const char *text)
{
	struct flags flags = {0};

	CHECK_TEXT(flags_parse(text, &flags), NULL);
	return flags;
}

static const char *values_of(const struct flags *flags)
{
	struct list values = {0};

	for (size_t i = 0; i < flags->count; i++)
		list_add(&values, flags->items[i]->value);
	return test_joined(values);
}

TEST(each_spelling_of_an_option_is_the_same_flag)
{
	struct flags flags = parsed("-Ia -I b -I=c --include-path d --include-path=e,f");

	CHECK_TEXT(values_of(&flags), "a|b|c|d|e|f");
	for (size_t i = 1; i < flags.count; i++)
		CHECK(flags.items[i]->option == flags.items[0]->option);
}

TEST(the_last_word_on_relocatable_code_counts)
{
	CHECK(parsed("-rdc=false -rdc true").rdc);
	CHECK(!parsed("--relocatable-device-code=true -rdc=false").rdc);
}

TEST(a_flag_that_is_ours_to_give_or_that_lacks_its_value_is_refused_by_name)
{
	CHECK(strstr(flags_parse("-o k.o", &(struct flags){0}), "-o"));
	CHECK(strstr(flags_parse("-O2 -I", &(struct flags){0}), "-I"));
}

TEST(a_word_passed_on_to_the_host_compiler_is_read_back_whole)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *word = concat("-fa=", random_text("a|,| |=|$|(|;|ö", 6), NULL);
		struct flags flags = parsed(word_quote(flag_passed_on("-Xcompiler", word)));

		CHECK_LIST(flags_for_compiler(&flags), word);
	}
}

TEST(variants_are_every_combination_once)
{
	struct variants variants = {0};
	struct map labels = {0};

	CHECK_TEXT(variants_parse("TILE=16,32,64 T=float,half", &variants), NULL);
	CHECK(variants_count(&variants) == 6);
	CHECK_TEXT(variant_at(&variants, 1).label, "TILE=16 T=half");
	for (size_t i = 0; i < 6; i++) {
		struct variant variant = variant_at(&variants, i);
		size_t index = 6;

		CHECK(map_mark(&labels, variant.suffix));
		CHECK(variant_like(&variants, &variant, &index) && index == i);
	}
}

static const char *cpp_options_of(const char *text)
{
	struct list words = list_split(text, " "), read = {0};

	for (size_t i = 0; i < words.count;) {
		struct cpp_option option = cpp_option_at(&words, i);

		list_add(&read, option.name ? concat(option.name, ":", option.value, NULL) : "?");
		i += option.words;
	}
	return test_joined(read);
}

TEST(a_preprocessor_option_is_read_joined_apart_and_by_its_long_name)
{
	CHECK_TEXT(cpp_options_of("-Ia -I b --include-directory=c --include-path d -I"),
	           "-I:a|-I:b|-I:c|-I:d|-I:");
	CHECK_TEXT(cpp_options_of("-D -Ia -DA=1 --undefine-macro=A -O2 x"),
	           "-D:-Ia|-D:A=1|-U:A|?|?");
	CHECK_TEXT(cpp_options_of("--include-directory-after=a --include b --include-barrier"),
	           "-idirafter:a|-include:b|?");
	CHECK_TEXT(cpp_options_of("-isystem/a -isysroot b --sysroot=c"),
	           "-isystem:/a|-isysroot:b|-isysroot:c");
}

TEST(a_comma_parts_macro_names_and_is_plain_text_in_a_value)
{
	struct flags flags = parsed("-UA,B --undefine-macro C,D -U E,F -DG,H=1,2 '-DI(a,b)=a,b'");

	CHECK_LIST(flag_words_for_preprocessor(&flags),
	           "-UA|-UB|-UC|-UD|-UE|-UF|-DG|-DH=1,2|-DI(a,b)=a,b");
}
