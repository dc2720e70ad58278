#include "config/tool_words.h"

#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

enum backslashes { BACKSLASHES_KEPT, BACKSLASHES_DROPPED };

/* Cuts at the separators that are not in double quotes or after a backslash. The quotes stay. */
static bool nvcc_cut(const char *text, const char *separators, enum backslashes backslashes,
                     struct list *parts)
{
	struct buffer part = {0};
	bool quoted = false;

	for (;; text++) {
		if (!*text || (!quoted && strchr(separators, *text))) {
			if (part.size)
				list_add(parts, part.data);
			part = (struct buffer){0};
			if (!*text)
				return !quoted;
			continue;
		}
		quoted ^= *text == '"';
		if (*text == '\\' && text[1]) {
			if (backslashes == BACKSLASHES_KEPT)
				buffer_add(&part, "\\");
			text++;
		}
		buffer_add_bytes(&part, text, 1);
	}
}

struct list nvcc_items(const char *value)
{
	struct list items = {0};

	nvcc_cut(value, ",", BACKSLASHES_DROPPED, &items);
	return items;
}

/* A second pass takes out the quotes, even one that a backslash protected in the first. */
static char *without_bare_quotes(const char *word)
{
	struct buffer result = {0};

	for (const char *at = word; *at; at++)
		if (*at != '"' || (at > word && at[-1] == '\\'))
			buffer_add_bytes(&result, at, 1);
	return buffer_text(&result);
}

bool nvcc_file_words(const char *text, struct list *words)
{
	struct list cut = {0};
	bool closed = nvcc_cut(text, BLANKS, BACKSLASHES_DROPPED, &cut);

	for (size_t i = 0; i < cut.count; i++)
		list_add(words, without_bare_quotes(cut.items[i]));
	return closed;
}

bool nvcc_variable_words(const char *text, struct list *words)
{
	return nvcc_cut(text, BLANKS, BACKSLASHES_KEPT, words);
}

/* Each is followed by a file that is read: after "=", or as the next word. */
#define READS_FILE                                                                                 \
	"-specs --specs --config -apply-controls --apply-controls -T --script -dT "                \
	"--default-script --version-script -version-script --dynamic-list -dynamic-list "          \
	"--retain-symbols-file --export-dynamic-symbol-list --symbol-ordering-file "               \
	"--section-ordering-file --just-symbols"
/* These have it only after "=", and some take a folder of profiles there. */
#define READS_JOINED_FILE                                                                          \
	"-fplugin -fpass-plugin -fauto-profile -fprofile-use -fprofile-instr-use "                 \
	"-fprofile-sample-use -fprofile-list -fprofile-remapping-file -fsanitize-ignorelist "      \
	"-fsanitize-blacklist -fsanitize-coverage-allowlist -fsanitize-coverage-ignorelist "       \
	"-fxray-attr-list"

struct opening {
	struct list words, *files;
	struct map opened; /* so that a file that names itself ends the search */
};

/* gcc and binutils: either quote groups, and a backslash protects a character anywhere. */
static bool response_file_words(const char *text, struct list *words)
{
	for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
		struct buffer word = {0};

		for (char quote = '\0'; *text && (quote || !strchr(BLANKS, *text)); text++) {
			if (*text == '\\' && text[1])
				buffer_add_bytes(&word, ++text, 1);
			else if (*text == quote)
				quote = '\0';
			else if (!quote && strchr("'\"", *text))
				quote = *text;
			else
				buffer_add_bytes(&word, text, 1);
		}
		list_add(words, buffer_text(&word));
	}
	return true;
}

static void opening_add_words(struct opening *opening, const struct list *words);

static void opening_note(struct opening *opening, const char *path)
{
	if (!opening->files || !*path)
		return;
	if (is_folder(path))
		glob_expand(path_join(path, "**/*.*"), NULL, opening->files, NULL);
	else
		list_add_new(opening->files, path_clean(path));
}

static void opening_add_file(struct opening *opening, const char *path,
                             bool (*split)(const char *, struct list *))
{
	/* Every source of a library asks about the same few files. */
	static struct map read;
	struct list *words = map_get(&read, path);

	if (!words) {
		const char *text = file_text(path);

		words = allocate(sizeof(*words));
		split(text ? text : "", words);
		map_put(&read, path, words);
	}
	opening_note(opening, path);
	if (map_mark(&opening->opened, path))
		opening_add_words(opening, words);
}

/* What the word at *at hands on, if it is one of those two forms. Moves *at past its value. */
static struct list words_handed_on(const struct list *words, size_t *at, const char *joined,
                                   const char *apart)
{
	const char *word = words->items[*at];

	if (equal(word, apart) && *at + 1 < words->count)
		return (struct list){&words->items[++*at], 1};
	return starts_with_any(word, joined) ? list_split(strchr(word, ','), ",")
	                                     : (struct list){0};
}

/* What the compiler hands on to the preprocessor, assembler or linker may name files too. */
static void opening_note_handed_on(struct opening *opening, const struct list *words)
{
	struct opening inner = {.files = opening->files, .opened = opening->opened};
	struct list handed = {0};

	for (size_t i = 0; i < words->count; i++) {
		struct list more = words_handed_on(words, &i, "-Wl, -Wp, -Wa,", "-Xlinker");

		list_extend(&handed, &more);
	}
	if (handed.count)
		opening_add_words(&inner, &handed);
	opening->opened = inner.opened;
}

static void opening_add_words(struct opening *opening, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i], *equals = strchr(word, '=');
		const char *name = equals ? copy_span(word, (size_t)(equals - word)) : word;
		const char *value = equals                 ? equals + 1
		                    : i + 1 < words->count ? words->items[i + 1]
		                                           : "";

		if (*word == '@') {
			/* As for gcc and ld, it stays a plain word if there is no such file. */
			if (!file_exists(word + 1))
				list_add(&opening->words, word);
			opening_add_file(opening, word + 1, response_file_words);
		} else if (one_of(name, "-optf --options-file")) {
			struct list paths = nvcc_items(value);

			i += !equals;
			for (size_t j = 0; j < paths.count; j++)
				opening_add_file(opening, paths.items[j], nvcc_file_words);
		} else {
			list_add(&opening->words, word);
			if (opening->files && (one_of(name, READS_FILE) ||
			                       (equals && one_of(name, READS_JOINED_FILE))))
				opening_note(opening, value);
		}
	}
	if (opening->files)
		opening_note_handed_on(opening, words);
}

struct list tool_words_opened(const struct list *words, struct list *files)
{
	struct opening opening = {.files = files};

	opening_add_words(&opening, words);
	map_free(&opening.opened);
	return opening.words;
}

static void unwrapped_add(struct unwrapped *all, const char *word, bool wrapped)
{
	all->wrapped = grow(all->wrapped, all->words.count, sizeof(wrapped));
	all->wrapped[all->words.count] = wrapped;
	list_add(&all->words, word);
}

struct unwrapped tool_words_unwrapped(const struct list *words, const char *joined,
                                      const char *apart)
{
	struct list opened = tool_words_opened(words, NULL);
	struct unwrapped all = {0};

	for (size_t i = 0; i < opened.count; i++) {
		struct list handed = words_handed_on(&opened, &i, joined, apart);

		if (!handed.count)
			unwrapped_add(&all, opened.items[i], false);
		handed = tool_words_opened(&handed, NULL);
		for (size_t j = 0; j < handed.count; j++)
			unwrapped_add(&all, handed.items[j], true);
	}
	return all;
}

static bool spoils_dependencies(const char *word)
{
	return one_of(word, "-MMD --write-user-dependencies") ||
	       starts_with_any(word, "-Wp,-MD, -Wp,-MMD,");
}

struct list host_words_listing_all(const struct list *words)
{
	struct list opened = tool_words_opened(words, NULL);
	bool spoiled = false;

	for (size_t i = 0; i < opened.count; i++) {
		if (spoils_dependencies(opened.items[i])) {
			opened.items[i] = "-MD";
			spoiled = true;
		}
	}
	return spoiled ? opened : *words;
}

/* Each flag makes the compiler name a file after its output. Not every such file is ours to keep.
 */
static const struct byproduct_flag {
	const char *words, *prefixes, *extension;
} byproduct_flags[] = {
	{"--coverage -coverage -ftest-coverage", "", ".gcno"},
	{"", "-gsplit-dwarf", ".dwo"},
	{"-fstack-usage", "", ".su"},
	{"", "-fcallgraph-info", ".ci"},
	{"-ftime-trace", "", ".json"},
	{"", "-fsave-optimization-record", ".opt.yaml"},
	/* The program writes .gcda files, which are the user's measurements. */
	{"",
         "-fprofile-arcs -fprofile-generate -fprofile-use -fbranch-probabilities -fdump- "
         "-ftime-trace",
         ""},
};

struct list host_words_byproducts(const struct list *words)
{
	struct list opened = tool_words_opened(words, NULL), extensions = {0};

	for (size_t i = 0; i < opened.count; i++)
		for (size_t j = 0; *opened.items[i] == '-' && j < COUNT_OF(byproduct_flags); j++)
			if (one_of(opened.items[i], byproduct_flags[j].words) ||
			    (*byproduct_flags[j].prefixes &&
			     starts_with_any(opened.items[i], byproduct_flags[j].prefixes)))
				list_add_new(&extensions, byproduct_flags[j].extension);
	return extensions;
}

bool host_words_write_byproducts(const struct list *words)
{
	return host_words_byproducts(words).count;
}

const char *host_words_last(const struct list *words, const char *prefix)
{
	struct list opened = tool_words_opened(words, NULL);

	for (size_t i = opened.count; i-- > 0;)
		if (starts_with(opened.items[i], prefix))
			return opened.items[i];
	return NULL;
}

bool host_word_needs_runtime(const char *word)
{
	return one_of(word, "-fopenmp -fopenacc -pthread -pg --coverage -coverage -fprofile-arcs "
	                    "-fgnu-tm -fxray-instrument") ||
	       starts_with_any(word, "-fopenmp= -fsanitize= -fprofile-generate "
	                             "-fprofile-instr-generate -ftree-parallelize-loops= -stdlib=");
}

void host_words_add_runtimes(const struct list *words, struct list *link)
{
	struct list opened = tool_words_opened(words, NULL);

	for (size_t i = 0; i < opened.count; i++) {
		const char *word = opened.items[i];

		if (host_word_needs_runtime(word) ||
		    starts_with_any(word, "-flto -static-lib -shared-lib -fuse-ld= -rdynamic"))
			list_add_new(link, word);
	}
}
