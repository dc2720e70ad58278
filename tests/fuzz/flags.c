/* Flags that are accepted hold no arch flag, and nothing that nvcc's shell would run. */
#include "compiler/flag_words.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct flags flags = {0};

	/* These would read files. */
	if (strstr(text, "optf") || strchr(text, '@') || strstr(text, "options-file") ||
	    flags_parse(text, &flags) || flags.option_files.count)
		return;

	struct list argv = flag_words_for_nvcc(&flags, NULL, NVCC_LINKS_DEVICE_CODE);
	for (size_t i = 0; i < argv.count; i++) {
		const char *word = argv.items[i];

		require(!starts_with(word, "-arch=") && !equal(word, "-gencode"));
		require(starts_with(word, "-X") || starts_with(word, "-D") ||
		        starts_with(word, "-U") || !strchr(word, '`'));
	}
	/* A word for another program comes back whole from its escapes. */
	for (size_t i = 0; i < flags.count; i++) {
		const struct flag *flag = flags.items[i];

		if (flag->option->meaning < MEANS_FOR_COMPILER ||
		    flag->option->meaning > MEANS_FOR_NVLINK || !*flag->value)
			continue;

		struct list words =
			flag_handed_words(flag->name, flag_passed_on(flag->name, flag->value));
		require(words.count == 1 && equal(words.items[0], flag->value));
	}
}
