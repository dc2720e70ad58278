#include "config/flags.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/tool_words.h"

/* nvcc runs its steps through a shell, and quotes little of what it puts there. */
#define SHELL_SYNTAX "$`;|&<>()\n"
#define OPEN_QUOTE "has a quote that is never closed; close it, or put a backslash before it"
#define WARNING_KINDS                                                                              \
	"all-warnings conversion cross-execution-space-call default-stream-launch "                \
	"deprecated-declarations ext-lambda-captures-this missing-launch-bounds reorder"

struct flag_reader {
	struct flags *flags;
	struct list open_files; /* the options files that are being read */
	/* In a makefile, the commas and backslashes of a macro's value are plain text. */
	bool literal_macros;
};

static void flags_append(struct flags *flags, const struct flag *flag)
{
	flags->items = grow(flags->items, flags->count, sizeof(flag));
	flags->items[flags->count++] = flag;
}

void flags_set_rdc(struct flags *flags, bool rdc)
{
	flags->rdc_chosen = true;
	flags->rdc = rdc;
	flags->lto &= rdc;
}

static void flags_take(struct flags *flags, struct nvcc_match match, const char *value)
{
	struct flag *flag = allocate(sizeof(*flag));
	enum meaning meaning = match.option->meaning;

	*flag = (struct flag){match.option, match.name, value};
	flags_append(flags, flag);
	flags->own_threads |= meaning == MEANS_THREADS;
	flags->any_host |= meaning == MEANS_ANY_HOST;
	flags->lto |= meaning == MEANS_LTO;
	if (meaning == MEANS_HOST_COMPILER)
		flags->ccbin = value;
	else if (meaning == MEANS_STANDARD)
		flags->standard = value;
	else if (meaning == MEANS_RDC)
		flags_set_rdc(flags, equal(value, "true"));
	else if (meaning == MEANS_RDC_ON || meaning == MEANS_RDC_OFF || meaning == MEANS_LTO)
		flags_set_rdc(flags, meaning != MEANS_RDC_OFF);
}

void flags_add(struct flags *flags, const char *name, const char *value)
{
	flags_take(flags, nvcc_option_find(name), value);
}

static char *arch_flag_problem(const char *word)
{
	return format("has the arch flag '%s'; archs come from ARCH or a .arch setting alone, so "
	              "move it there",
	              word);
}

static char *shell_code_problem(const char *text)
{
	if (!strpbrk(text, SHELL_SYNTAX))
		return NULL;
	return format("has %s, which nvcc would run as shell code; remove it", word_quote(text));
}

static const char *read_flag_words(struct flag_reader *reader, const struct list *words);

/* Read here, so that their content is checked and counts as part of the command. */
static const char *read_options_file(const struct flag_reader *reader, const char *path)
{
	struct flag_reader inner = {.flags = reader->flags};
	struct list words = {0};
	const char *text = file_text(path);

	list_add(&reader->flags->option_files, path);
	if (!text)
		return format("names the options file %s: %s", path, strerror(errno));
	if (list_has(&reader->open_files, path_real(path)))
		return format("names %s, which includes itself", path);
	if (!nvcc_file_words(text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), &words))
		return format("names %s, which has a quote that is never closed; close it", path);
	list_extend(&inner.open_files, &reader->open_files);
	list_add(&inner.open_files, path_real(path));
	return read_flag_words(&inner, &words);
}

/* nvcc pastes the item into a shell command, where it may be several words. */
static const char *read_passed_on(struct flags *flags, struct nvcc_match match, const char *item)
{
	enum meaning meaning = match.option->meaning;
	struct list words = {0};

	if (!words_split(item, &words))
		return format("has an open quote in %s; close it", item);
	if (meaning == MEANS_FOR_COMPILER)
		words = host_words_listing_all(&words);
	/* nvcc repeats ptxas's words in quotes, and for two more steps it undoes any escape. */
	const char *unsafe = "";
	if (one_of(match.name, "-Xfatbin -Xcudafe -Xtileiras"))
		unsafe = BLANKS "`;|&<>()\"\\*?[]{}~#!";
	else if (meaning == MEANS_FOR_STEP || meaning == MEANS_FOR_NVLINK)
		unsafe = "\"\n";
	for (size_t i = 0; i < words.count; i++) {
		if (strpbrk(words.items[i], unsafe))
			return format("has %s %s, which nvcc would run as shell code; remove it",
			              match.name, word_quote(words.items[i]));
		flags_take(flags, match, words.items[i]);
	}
	return NULL;
}

static const char *read_path(struct flags *flags, struct nvcc_match match, const char *path)
{
	size_t length = strlen(path);

	if (length > 2 && *path == '"' && path[length - 1] == '"')
		path = copy_span(path + 1, length - 2);
	flags_take(flags, match, path);
	/* nvcc escapes a dollar in a folder to search, and nowhere else. */
	if (!strpbrk(path, "`\"'\\") &&
	    (!strchr(path, '$') || match.option->meaning == MEANS_FOLDER ||
	     match.option->meaning == MEANS_SYSTEM_FOLDER))
		return NULL;
	return format("has the path %s, and nvcc cannot pass on its quotes, backslashes or "
	              "backticks; rename it, or use a relative path",
	              word_quote(path));
}

static const char *read_flag_value(const struct flag_reader *reader, struct nvcc_match match,
                                   const char *value)
{
	const char *choices = match.option->detail;

	switch (match.option->meaning) {
	case MEANS_OPTIONS_FILE:
		return read_options_file(reader, value);
	case MEANS_FOLDER:
	case MEANS_SYSTEM_FOLDER:
	case MEANS_INCLUDE:
	case MEANS_LIBRARY_FOLDER:
		return read_path(reader->flags, match, value);
	case MEANS_FOR_COMPILER:
	case MEANS_FOR_STEP:
	case MEANS_FOR_NVLINK:
	case MEANS_FOR_LINKER:
	case MEANS_FOR_ARCHIVER:
		return read_passed_on(reader->flags, match, value);
	case MEANS_DEFINE:
	case MEANS_UNDEFINE:
		flags_take(reader->flags, match, value);
		return NULL;
	default:
		if (choices && !one_of(value, choices))
			return format("has %s=%s; the choices are %s", match.name, value,
			              replaced(choices, " ", ", "));
		flags_take(reader->flags, match, value);
		return shell_code_problem(value);
	}
}

/* No name has a comma, so one that comes before any parameters or value parts two macros. */
static struct list macro_items(const char *text)
{
	struct list items = {0};

	for (size_t size; text[size = strcspn(text, ",=(")] == ','; text += size + 1)
		if (size)
			list_add(&items, copy_span(text, size));
	if (*text)
		list_add(&items, text);
	return items;
}

static const char *read_flag_values(const struct flag_reader *reader, struct nvcc_match match)
{
	const char *problem = NULL;

	if (match.option->takes == TAKES_ONE)
		return read_flag_value(reader, match, match.value);

	struct list items = reader->literal_macros && match.option->meaning == MEANS_DEFINE
	                            ? macro_items(match.value)
	                            : nvcc_items(match.value);
	for (size_t i = 0; i < items.count && !problem; i++)
		problem = read_flag_value(reader, match, items.items[i]);
	return problem;
}

static const char *read_switch(struct flags *flags, struct nvcc_match match, const char *word)
{
	enum meaning meaning = match.option->meaning;

	if (meaning == MEANS_ARCH)
		return arch_flag_problem(word);
	if (meaning == MEANS_REFUSED)
		return format("has '%s', but %s", word, match.option->detail);
	if (match.value)
		return format("has '%s', but %s takes no value; remove the value", word,
		              match.name);
	if (meaning == MEANS_THREAD_LIBRARY)
		flags_add(flags, "-Xcompiler", word);
	else
		flags_take(flags, match, NULL);
	return shell_code_problem(word);
}

static const char *read_flag_words(struct flag_reader *reader, const struct list *words)
{
	const char *problem = NULL;

	for (size_t i = 0; i < words->count && !problem; i++) {
		const char *word = words->items[i];
		struct nvcc_match match = nvcc_option_find(word);

		if (match.option->takes == TAKES_NOTHING) {
			problem = read_switch(reader->flags, match, word);
			continue;
		}
		if (!match.value && i + 1 < words->count)
			match.value = words->items[++i];
		problem = match.value && *match.value
		                  ? read_flag_values(reader, match)
		                  : format("has %s without a value; give it one", word);
	}
	return problem;
}

/* An option for another program and its value may come in two flags, so this sees them all. */
static const char *check_passed_on(const struct flags *flags)
{
	struct list device = flags_values(flags, MEANS_FOR_STEP),
		    link = flags_values(flags, MEANS_FOR_NVLINK);
	struct list host = flags_values(flags, MEANS_FOR_COMPILER);

	list_extend(&device, &link);
	device = tool_words_opened(&device, NULL);
	for (size_t i = 0; i < device.count; i++)
		if (nvcc_option_find(device.items[i]).option->meaning == MEANS_ARCH)
			return arch_flag_problem(device.items[i]);
	for (size_t i = 0; i < host.count; i++)
		if (one_of(host.items[i], "-o -E -S -M -MM -MF -fsyntax-only"))
			return format("hands the host compiler '%s', but kernels.mk chooses what "
			              "is written and where; remove it",
			              host.items[i]);
	if (flags_have(flags, MEANS_LTO) && !flags->lto)
		return "has -dlto, which needs relocatable device code, and then turns that off; "
		       "remove one of the two";
	return NULL;
}

static const char *flags_parse_words(const struct list *words, bool literal_macros,
                                     struct flags *flags)
{
	struct flags parsed = {0};
	struct flag_reader reader = {.flags = &parsed, .literal_macros = literal_macros};
	const char *problem = read_flag_words(&reader, words);

	if (!problem)
		problem = check_passed_on(&parsed);
	flags_extend(flags, &parsed);
	return problem;
}

const char *flags_parse(const char *text, struct flags *flags)
{
	struct list words = {0};

	return words_split(text, &words) ? flags_parse_words(&words, true, flags) : OPEN_QUOTE;
}

const char *flags_parse_variable(const char *text, struct flags *flags)
{
	struct list words = {0};

	return nvcc_variable_words(text, &words) ? flags_parse_words(&words, false, flags)
	                                         : OPEN_QUOTE;
}

const char *flags_set_standard(struct flags *flags, const char *value)
{
	const char *year = lowered(value);

	year += starts_with(year, "-std=") ? strlen("-std=") : 0;
	year += starts_with(year, "c++") ? strlen("c++") : 0;
	if (strlen(year) != 2 || strspn(year, "0123456789") != 2)
		return format(
			"is '%s'; write a C++ standard as nvcc names it, such as c++17 or c++20",
			value);
	flags->standard = flags->host_standard = concat("c++", year, NULL);
	return NULL;
}

void flags_extend(struct flags *flags, const struct flags *more)
{
	for (size_t i = 0; i < more->count; i++)
		flags_append(flags, more->items[i]);
	list_extend(&flags->option_files, &more->option_files);
	flags->ccbin = more->ccbin ? more->ccbin : flags->ccbin;
	flags->standard = more->standard ? more->standard : flags->standard;
	flags->host_standard = more->host_standard ? more->host_standard : flags->host_standard;
	flags->release |= more->release;
	flags->lto |= more->lto;
	flags->own_threads |= more->own_threads;
	flags->any_host |= more->any_host;
	if (more->rdc_chosen || more->rdc)
		flags_set_rdc(flags, more->rdc);
}

static const struct flag *flags_last(const struct flags *flags, enum meaning meaning)
{
	for (size_t i = flags->count; i-- > 0;)
		if (flags->items[i]->option->meaning == meaning)
			return flags->items[i];
	return NULL;
}

bool flags_have(const struct flags *flags, enum meaning meaning)
{
	return flags_last(flags, meaning) != NULL;
}

const char *flags_value(const struct flags *flags, enum meaning meaning)
{
	const struct flag *flag = flags_last(flags, meaning);

	return flag ? flag->value : NULL;
}

struct list flags_values(const struct flags *flags, enum meaning meaning)
{
	struct list values = {0};

	for (size_t i = 0; i < flags->count; i++)
		if (flags->items[i]->option->meaning == meaning)
			list_add(&values, flags->items[i]->value ? flags->items[i]->value
			                                         : flags->items[i]->name);
	return values;
}

static bool forwards_to_compiler(const struct flags *flags)
{
	return flags_have(flags, MEANS_FORWARD_TO_COMPILER) ||
	       flags_have(flags, MEANS_FORWARD_TO_BOTH);
}

struct list flags_for_compiler(const struct flags *flags)
{
	struct list words = flags_values(flags, MEANS_FOR_COMPILER);

	if (forwards_to_compiler(flags)) {
		struct list unknown = flags_values(flags, MEANS_UNKNOWN);

		list_extend(&words, &unknown);
	}
	return words;
}

struct list flags_unjudged(const struct flags *flags)
{
	struct list words = {0}, kinds = flags_values(flags, MEANS_WARNING_KIND);

	if (!forwards_to_compiler(flags) && !flags_have(flags, MEANS_FORWARD_TO_LINKER))
		words = flags_values(flags, MEANS_UNKNOWN);
	for (size_t i = 0; i < kinds.count; i++)
		if (!one_of(kinds.items[i], WARNING_KINDS))
			list_add(&words, concat("-Werror=", kinds.items[i], NULL));
	return words;
}

void flags_add_files(const struct flags *flags, bool device_link, struct list *files)
{
	struct list words = flags_values(flags, MEANS_FOR_STEP), host = flags_for_compiler(flags);
	struct list link = device_link ? flags_values(flags, MEANS_FOR_NVLINK) : (struct list){0};

	list_extend(&words, &host);
	list_extend(&words, &link);
	tool_words_opened(&words, files);
	if (flags_have(flags, MEANS_INPUT_FILE))
		list_add_new(files, path_clean(flags_value(flags, MEANS_INPUT_FILE)));
}

struct cpp_option cpp_option_at(const struct list *words, size_t at)
{
	/* The usual spelling, then the long ones of gcc and nvcc. */
	static const char *const spellings[CPP_KIND_COUNT][3] = {
		[CPP_DEFINE] = {"-D", "--define-macro"},
		[CPP_UNDEFINE] = {"-U", "--undefine-macro"},
		[CPP_QUOTE_FOLDER] = {"-iquote"},
		[CPP_FOLDER] = {"-I", "--include-directory", "--include-path"},
		[CPP_SYSTEM_FOLDER] = {"-isystem", "--system-include"},
		[CPP_LAST_FOLDER] = {"-idirafter", "--include-directory-after"},
		[CPP_INCLUDE] = {"-include", "--include", "--pre-include"},
		[CPP_MACROS] = {"-imacros", "--imacros"},
		[CPP_SYSROOT] = {"-isysroot", "--sysroot"},
	};
	const char *word = words->items[at];
	bool is_last = at + 1 == words->count;

	for (enum cpp_kind kind = CPP_DEFINE; *word == '-' && kind < CPP_KIND_COUNT; kind++) {
		const char *const *names = spellings[kind];

		for (size_t i = 0; i < COUNT_OF(*spellings) && names[i]; i++) {
			const char *rest = after_prefix(word, names[i]);

			if (rest && !*rest && !is_last)
				return (struct cpp_option){kind, *names, words->items[at + 1], 2};
			if (rest && (i == 0 || !*rest || *rest++ == '='))
				return (struct cpp_option){kind, *names, rest, 1};
		}
	}
	return (struct cpp_option){.value = "", .words = 1};
}
