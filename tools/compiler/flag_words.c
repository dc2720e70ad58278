#include "compiler/flag_words.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "config/link_options.h"
#include "config/tool_words.h"

enum host_use { FOR_C = 1, FOR_CXX = 2, FOR_LINK = 4 };

/* The options that nvcc turns into one of the host compiler's. */
static const struct host_spelling {
	const char *names, *only_value; /* the second is NULL for any value */
	const char *word;               /* the value follows if this ends in "=" */
	unsigned uses;
} host_spellings[] = {
	{"-g --debug", NULL, "-g", FOR_C | FOR_CXX | FOR_LINK},
	{"-pg --profile", NULL, "-pg", FOR_C | FOR_CXX | FOR_LINK},
	{"-w --disable-warnings", NULL, "-w", FOR_C | FOR_CXX | FOR_LINK},
	{"-frandom-seed", NULL, "-frandom-seed=", FOR_C | FOR_CXX | FOR_LINK},
	{"-noeh --no-exceptions", NULL, "-fno-exceptions", FOR_C | FOR_CXX},
	{"-ftemplate-depth", NULL, "-ftemplate-depth=", FOR_CXX},
	{"-ftemplate-backtrace-limit", NULL, "-ftemplate-backtrace-limit=", FOR_CXX},
	{"-Wno-deprecated-declarations --Wno-deprecated-declarations", NULL,
         "-Wno-deprecated-declarations", FOR_C | FOR_CXX},
	{"-Werror", "all-warnings", "-Werror", FOR_C | FOR_CXX},
	{"-Werror", "deprecated-declarations", "-Werror=deprecated-declarations", FOR_C | FOR_CXX},
	{"-default-stream", "per-thread", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1",
         FOR_C | FOR_CXX},
	{"-safety-compat --safety-compatibility", NULL, "-D__NV_LEGACY_LAUNCH", FOR_C | FOR_CXX},
};

static char *backslashed(const char *text, const char *special)
{
	struct buffer result = {0};

	for (size_t plain; text[plain = strcspn(text, special)]; text += plain + 1) {
		buffer_add_bytes(&result, text, plain);
		buffer_add(&result, (char[]){'\\', text[plain], '\0'});
	}
	buffer_add(&result, text);
	return buffer_text(&result);
}

/* Without a backslash, nvcc splits a value at a comma, and CUDA 12.0 drops a bracket. */
static char *nvcc_escaped(const char *text)
{
	return backslashed(text, "\\,\"[]");
}

char *flag_passed_on(const char *option, const char *word)
{
	/* nvcc runs a shell. It escapes nothing for the host compiler, and else only $ and '. */
	const char *for_shell = equal(option, "-Xcompiler")
	                                ? word_quote(word)
	                                : backslashed(word, BLANKS "\"\\`;|&<>()*?[]{}~#!");

	return concat(option, "=", nvcc_escaped(for_shell), NULL);
}

struct list flag_handed_words(const char *option, const char *flag)
{
	const char *value = after_prefix(flag, option);
	struct list items = nvcc_items(value && *value == '=' ? value + 1 : ""), words = {0};

	for (size_t i = 0; i < items.count; i++)
		words_split(equal(option, "-Xcompiler") ? items.items[i]
		                                        : backslashed(items.items[i], "$'"),
		            &words);
	return words;
}

struct list flag_words_take_handed(const char *option, struct list *words)
{
	struct list handed = {0}, left = {0};

	for (size_t i = 0; i < words->count; i++) {
		struct list more = flag_handed_words(option, words->items[i]);

		list_extend(&handed, &more);
		if (!more.count)
			list_add(&left, words->items[i]);
	}
	*words = left;
	return handed;
}

/* nvcc warns of an option that is given twice, so only the one that counts is passed on. */
static bool flag_is_overridden(const struct flags *flags, size_t at)
{
	const struct nvcc_option *option = flags->items[at]->option;

	for (size_t i = at + 1; option->takes == TAKES_ONE && i < flags->count; i++)
		if (flags->items[i]->option == option)
			return true;
	return false;
}

static const char *nvcc_word(const struct flag *flag)
{
	switch (flag->option->meaning) {
	case MEANS_DEFINE:
	case MEANS_UNDEFINE:
		/* nvcc double-quotes the value for its shell, and escapes only such quotes. */
		return concat(flag->name, nvcc_escaped(backslashed(flag->value, "\\$`")), NULL);
	case MEANS_FOLDER:
		return concat(flag->name, nvcc_escaped(flag->value), NULL);
	case MEANS_FOR_COMPILER:
	case MEANS_FOR_STEP:
	case MEANS_FOR_NVLINK:
		return flag_passed_on(flag->name, flag->value);
	default:
		if (!flag->value)
			return flag->name;
		return concat(flag->name, "=",
		              flag->option->takes == TAKES_LIST ? nvcc_escaped(flag->value)
		                                                : flag->value,
		              NULL);
	}
}

/* nvcc puts its own -O after the host compiler's words, so a default there would undo theirs. */
static const char *nvcc_level(const struct flags *flags, const struct list *host_words)
{
	struct list handed = flags_for_compiler(flags);

	if (flags_have(flags, MEANS_OPTIMIZE) || !flags->release)
		return flags_value(flags, MEANS_OPTIMIZE);
	return host_words_last(&handed, "-O") || (host_words && host_words_last(host_words, "-O"))
	               ? NULL
	               : "3";
}

struct list flag_words_for_nvcc(const struct flags *flags, const struct list *host_words,
                                enum nvcc_task task)
{
	const char *level = nvcc_level(flags, host_words);
	struct list words = {0};

	if (level)
		list_add(&words, concat("-O", level, NULL));
	if (flags->standard)
		list_add(&words, concat("-std=", flags->standard, NULL));
	/* Not -dc, which ccache mistakes for -c. */
	if (flags->rdc)
		list_add(&words, "-rdc=true");
	for (size_t i = 0; i < flags->count; i++) {
		enum meaning meaning = flags->items[i]->option->meaning;
		bool for_link = meaning == MEANS_FOR_NVLINK || meaning == MEANS_DEVICE_RUNTIME;

		if (meaning <= MEANS_FOR_NVLINK && (!for_link || task == NVCC_LINKS_DEVICE_CODE) &&
		    !flag_is_overridden(flags, i))
			list_add(&words, nvcc_word(flags->items[i]));
	}
	return words;
}

static void add_host_spellings(const struct flags *flags, enum host_use use, struct list *words)
{
	for (size_t i = 0; i < flags->count; i++) {
		const struct flag *flag = flags->items[i];

		for (size_t j = 0;
		     flag->option->meaning < MEANS_DEFINE && j < COUNT_OF(host_spellings); j++) {
			const struct host_spelling *spelling = &host_spellings[j];

			if ((spelling->uses & use) && one_of(flag->name, spelling->names) &&
			    (!spelling->only_value || equal(flag->value, spelling->only_value)) &&
			    !flag_is_overridden(flags, i))
				list_add(words,
				         concat(spelling->word,
				                ends_with(spelling->word, "=") ? flag->value : "",
				                NULL));
		}
	}
}

struct list flag_words_for_preprocessor(const struct flags *flags)
{
	struct list words = {0};

	for (size_t i = 0; i < flags->count; i++) {
		const struct flag *flag = flags->items[i];
		enum meaning meaning = flag->option->meaning;

		if (meaning == MEANS_DEFINE || meaning == MEANS_UNDEFINE)
			list_add(&words, concat(flag->name, flag->value, NULL));
		else if (meaning == MEANS_FOLDER || meaning == MEANS_SYSTEM_FOLDER ||
		         meaning == MEANS_INCLUDE)
			list_add_all(&words, flag->name, flag->value, NULL);
	}
	return words;
}

/* In nvcc's order: what is handed to the compiler comes first, so nvcc's own options win. */
static struct list host_compiler_words(const struct flags *flags, enum host_use use)
{
	struct list words = {0}, handed = flags_for_compiler(flags);

	if (flags->release && !flags_have(flags, MEANS_OPTIMIZE) && use != FOR_LINK)
		list_add(&words, "-O3");
	for (size_t i = 0; i < handed.count; i++)
		if (use == FOR_CXX || !starts_with(handed.items[i], "-std=") ||
		    !strstr(handed.items[i], "++"))
			list_add(&words, handed.items[i]);
	if (flags_have(flags, MEANS_OPTIMIZE))
		list_add(&words, concat("-O", flags_value(flags, MEANS_OPTIMIZE), NULL));
	add_host_spellings(flags, use, &words);
	return words;
}

struct list flag_words_for_host(const struct flags *flags, const char *language)
{
	struct list words = host_compiler_words(flags, equal(language, "c") ? FOR_C : FOR_CXX);
	struct list preprocessor = flag_words_for_preprocessor(flags);

	list_extend(&words, &preprocessor);
	return words;
}

static bool sets_link_mode(const struct flag *flag)
{
	const char *words[] = {"-Xlinker", flag->value};

	return flag->option->meaning == MEANS_FOR_LINKER &&
	       link_options_read(&(struct list){words, 2}).items[0].role == LINK_MODE;
}

/* Libraries are linked last, which would take this one out of a pair such as -Bstatic -Bdynamic. */
static bool lies_between_modes(const struct flags *flags, size_t at)
{
	bool before = false, after = false;

	for (size_t i = 0; i < flags->count; i++)
		if (sets_link_mode(flags->items[i]))
			*(i < at ? &before : &after) = true;
	return before && after && !starts_with(flags->items[at]->value, "cudart");
}

struct list flag_words_for_link(const struct flags *flags)
{
	struct list words = host_compiler_words(flags, FOR_LINK);
	bool forwards = flags_have(flags, MEANS_FORWARD_TO_LINKER) ||
	                flags_have(flags, MEANS_FORWARD_TO_BOTH);

	for (size_t i = 0; i < flags->count; i++) {
		const struct flag *flag = flags->items[i];
		enum meaning meaning = flag->option->meaning;

		if (meaning == MEANS_LIBRARY_FOLDER)
			list_add(&words, concat("-L", flag->value, NULL));
		else if (meaning == MEANS_LINK_INPUT)
			list_add(&words, flag->name);
		else if (meaning == MEANS_LIBRARY && lies_between_modes(flags, i))
			list_add(&words, concat("-l", flag->value, NULL));
		else if (meaning == MEANS_FOR_LINKER || (meaning == MEANS_UNKNOWN && forwards))
			list_add_all(&words, "-Xlinker", flag->value ? flag->value : flag->name,
			             NULL);
	}
	return words;
}
