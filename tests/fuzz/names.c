/* The small languages of one word or one setting. A second line is a name to try the first on. */
#include "analysis/kernel_name.h"
#include "analysis/symbol_check.h"
#include "base/glob.h"
#include "base/words.h"
#include "config/link_options.h"
#include "config/only.h"
#include "config/tool_words.h"
#include "config/variants.h"
#include "text.h"

static void fuzz_glob(const char *pattern, const char *path)
{
	static bool planted;
	struct list found = {0};

	if (!is_glob(pattern))
		return;
	if (glob_matches(pattern, path) && *path != '/')
		require(glob_matches(concat("**/", pattern, NULL), concat("a/b/", path, NULL)));
	/* The search must stay in a small tree of ours. */
	if (strlen(pattern) > 40 || strstr(pattern, ".."))
		return;
	if (!planted) {
		scratch_file("tree/k.cu", "");
		scratch_file("tree/src/a.cu", "");
		scratch_file("tree/src/.hidden.cu", "");
		planted = true;
	}
	pattern = concat(scratch, "/tree/", pattern, NULL);
	glob_expand(pattern, NULL, &found, NULL);
	for (size_t i = 0; i < found.count; i++)
		require(glob_matches(pattern, found.items[i]));
}

/* The words mean the same in any order. */
static void fuzz_only(const char *text)
{
	struct only only, again;
	struct list reversed = {0};

	if (only_parse(&only, text))
		return;
	for (size_t i = only.count; i--;) {
		const struct only_word *word = &only.items[i];

		require(equal(word->word, concat(word->glob, word->arguments.count ? ":" : "",
		                                 list_join(&word->arguments, ","), NULL)));
		list_add(&reversed, word->word);
	}
	require(!only_parse(&again, list_join(&reversed, " ")) && again.key == only.key);
}

/* Each variant has a suffix that is safe in a file's name, and is like some variant of its kind. */
static void fuzz_variants(const char *text)
{
	struct variants variants;
	size_t index;

	if (variants_parse(text, &variants))
		return;
	require(variants.count >= 1 && variants.count <= MOST_VARIANTS);

	struct variant first = variant_at(&variants, 0);
	struct variant last = variant_at(&variants, variants.count - 1);
	require(!strpbrk(last.suffix, "/ $#:%") && last.choices.count == variants.axis_count);
	require(variants.count == 1 || !equal(first.label, last.label));
	require(variant_like(&variants, &last, &index) && index < variants.count);
}

static void fuzz_kernel_name(const char *symbol)
{
	char *name = kernel_short_name(symbol);
	size_t length = strlen(name);

	require(strlen(kernel_name_clip(name)) <= length && strlen(name) <= 90);
	require(strlen(kernel_template_name(symbol)) <= 2 * strlen(symbol));
}

/* No word that is accepted can end a name or the list in the linker's version script. */
static void fuzz_export(const char *word, const char *symbol)
{
	struct list words = {&word, 1};

	if (!*word || export_problem(word))
		return;

	const char *script = exports_version_script(&words);
	require(!strchr(word, '"') &&
	        (!strpbrk(word, "*?") || strchr(script, '}') == strrchr(script, '}')));
	exports_hold(&words, symbol);
}

/* The files of options that gcc and nvcc read. Backslashes make one item of any text. */
static void fuzz_tool_words(const char *text)
{
	struct list words = {0}, from_file = {0}, option = {0};
	struct buffer escaped = {0};

	for (const char *at = text; *at; at++)
		buffer_printf(&escaped, "\\%c", *at);
	nvcc_file_words(text, &words);
	nvcc_variable_words(text, &words);
	words = words_from_make(text);
	words = nvcc_items(text);
	words = nvcc_items(buffer_text(&escaped));
	require(!*text || (words.count == 1 && equal(words.items[0], text)));
	list_add(&option, concat("@", scratch_file("options", text), NULL));
	from_file = tool_words_opened(&option, NULL);

	struct link_options options = link_options_read(&option);
	for (size_t i = 0; i < options.count; i++)
		require(options.items[i].value && options.items[i].words.count);
	if (!*text || strchr("@-", *text))
		return;
	option.items[0] = concat("@", scratch_file("escaped", escaped.data), NULL);
	from_file = tool_words_opened(&option, NULL);
	require_same(&from_file, &words);
}

static void fuzz_text(char *text)
{
	const char *first = copy_span(text, strcspn(text, "\n"));
	const char *second = strchr(text, '\n') ? strchr(text, '\n') + 1 : "";

	fuzz_glob(first, second);
	fuzz_only(first);
	fuzz_variants(first);
	fuzz_export(first, second);
	fuzz_kernel_name(second);
	fuzz_tool_words(text);
}
