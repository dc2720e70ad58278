#include "config/link_options.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "config/tool_words.h"

/* Each has a value, after "=" or as the next word. Linkers take a long name with two dashes too. */
static const struct valued_link_option {
	const char *names;
	enum link_role role;
} valued_link_options[] = {
	{"-L -library-path", LINK_FOLDER},
	{"-l -library", LINK_LIBRARY},
	{"-R -rpath", LINK_RUN_PATH},
	{"-h -soname -f -auxiliary -F -filter -I -dynamic-linker -audit -depaudit -exclude-libs "
         "-rpath-link -Map -out-implib -why-extract -reproduce -print-symbol-counts -D -include "
         "-ccbin",
         LINK_NAME},
	{"-u -undefined -require-defined -wrap -defsym", LINK_SYMBOL},
	{"-T -just-symbols -plugin -z", LINK_OTHER},
};

#define LINK_MODES                                                                                 \
	"-as-needed -no-as-needed -whole-archive -no-whole-archive -Bstatic -Bdynamic -dn -dy "    \
	"-non_shared -call_shared -push-state -pop-state -start-group -end-group -( -)"

bool is_link_input(const char *word)
{
	return *word != '-' && (one_of(path_extension(word), ".a .o .so") || strstr(word, ".so."));
}

static const struct valued_link_option *valued_link_option_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(valued_link_options); i++)
		if (one_of(name, valued_link_options[i].names))
			return &valued_link_options[i];
	return NULL;
}

/* The value is NULL if it is the next word. */
static struct link_option link_option_at(const char *word, bool wrapped)
{
	const char *name = word + starts_with(word, "--"), *equals = strchr(name, '=');
	const struct valued_link_option *known =
		valued_link_option_named(copy_span(name, strcspn(name, "=")));

	if (*word != '-')
		return (struct link_option){.role = is_link_input(word) ? LINK_INPUT : LINK_OTHER,
		                            .value = word};
	if (wrapped && (one_of(name, LINK_MODES) || equal(name, "-static")))
		return (struct link_option){.role = LINK_MODE, .value = ""};
	if (known)
		return (struct link_option){.role = known->role,
		                            .value = equals ? equals + 1 : NULL};
	/* These run together with their value. To clang itself, -R asks for remarks. */
	if (starts_with_any(word, "-L -l -T -D") || (wrapped && starts_with(word, "-R")))
		return (struct link_option){
			.role = valued_link_option_named(copy_span(word, 2))->role,
			.value = word + 2};
	return (struct link_option){.role = LINK_OTHER, .value = equals ? equals + 1 : ""};
}

static void link_option_add_word(struct link_option *option, const struct unwrapped *all, size_t at)
{
	const char *word = all->words.items[at];

	if (!all->wrapped[at])
		list_add(&option->words, word);
	else if (strchr(word, ','))
		list_add_all(&option->words, "-Xlinker", word, NULL);
	else
		list_add(&option->words, concat("-Wl,", word, NULL));
}

struct link_options link_options_read(const struct list *words)
{
	struct unwrapped all = tool_words_unwrapped(words, "-Wl,", "-Xlinker");
	struct link_options options = {0};

	for (size_t i = 0; i < all.words.count; i++) {
		struct link_option option = link_option_at(all.words.items[i], all.wrapped[i]);
		const char *name = all.words.items[i] + starts_with(all.words.items[i], "--");

		option.name = copy_span(name, strcspn(name, "="));
		link_option_add_word(&option, &all, i);
		if (!option.value && i + 1 < all.words.count) {
			option.value = all.words.items[++i];
			link_option_add_word(&option, &all, i);
		}
		if (!option.value)
			option.value = "";
		/* -R with a file takes the symbols from that file. */
		if (option.role == LINK_RUN_PATH && file_exists(option.value) &&
		    !is_folder(option.value))
			option.role = LINK_OTHER;
		options.items = grow(options.items, options.count, sizeof(option));
		options.items[options.count++] = option;
	}
	return options;
}

struct list link_values(const struct list *words, enum link_role role)
{
	struct link_options options = link_options_read(words);
	struct list values = {0};

	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].role == role && *options.items[i].value)
			list_add(&values, options.items[i].value);
	return values;
}

const char *link_final_need(const struct list *words)
{
	struct link_options options = link_options_read(words);
	struct list pushed = {0};
	const char *need = NULL;

	for (size_t i = 0; i < options.count; i++) {
		const char *name = options.items[i].name;

		if (one_of(name, "-as-needed -no-as-needed"))
			need = concat("-Wl,-", name, NULL);
		else if (equal(name, "-push-state"))
			list_add(&pushed, need);
		else if (equal(name, "-pop-state") && pushed.count)
			need = pushed.items[--pushed.count];
	}
	return need;
}

bool link_option_is_particular(const struct link_option *option)
{
	return one_of(option->name,
	              "-h -soname -version-script -Map -o -e -entry -shared -pie -no-pie");
}
