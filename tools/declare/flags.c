#include "declare/flags.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

/* nvcc runs its steps through a shell, and quotes little of what it puts there. */
#define SHELL_SYNTAX "$`;|&<>()\n"
#define OUTPUT_FLAGS                                                                               \
	"-o --output-file -odir --output-directory -c --compile -ptx --ptx -cubin --cubin "        \
	"-fatbin --fatbin -E --preprocess -dlink --device-link -lib --lib -shared --shared -link " \
	"--link "                                                                                  \
	"-run --run -cuda --cuda -optix-ir --optix-ir -ltoir --ltoir -dw --device-w -M -MM -MD "   \
	"-MMD -MF "                                                                                \
	"-MT -MP --generate-dependencies --generate-nonsystem-dependencies --dependency-output "   \
	"--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile "     \
	"--generate-dependency-targets --dependency-target-name -keep --keep -keep-dir "           \
	"--keep-dir "                                                                              \
	"-save-temps --save-temps -clean --clean-targets -dryrun --dryrun -fdevice-syntax-only "   \
	"--fdevice-syntax-only"

struct flag_reader {
	struct list words;
	size_t at;
	const char *word, *value, *problem;
	int depth;
};

static char *backslashed(const char *text, const char *special)
{
	struct buffer result = {0};

	for (; *text; text++) {
		if (strchr(special, *text))
			buffer_add(&result, "\\");
		buffer_add_bytes(&result, text, 1);
	}
	return buffer_text(&result);
}

/* nvcc splits a value at commas, unless they are quoted or follow a backslash. */
static char *nvcc_escaped(const char *text)
{
	return backslashed(text, "\\,\"");
}

static struct list nvcc_items(const char *value)
{
	struct list items = {0};
	struct buffer item = {0};
	bool quoted = false;

	for (;; value++) {
		if (!*value || (*value == ',' && !quoted)) {
			if (item.size)
				list_add(&items, item.data);
			item = (struct buffer){0};
			if (!*value)
				return items;
			continue;
		}
		quoted ^= *value == '"';
		value += *value == '\\' && value[1];
		buffer_add_bytes(&item, value, 1);
	}
}

char *flag_passed_on(const char *option, const char *word)
{
	return concat(option, "=", nvcc_escaped(word_quote(word)), NULL);
}

/* Matches "NAME VALUE" and "NAME=VALUE" for either name, and "-IVALUE" for a one-letter name. */
static bool flag_takes(struct flag_reader *reader, const char *brief, const char *full)
{
	const char *rest = after_prefix(reader->word, full);

	if (!rest || (*rest && *rest != '=')) {
		rest = after_prefix(reader->word, brief);
		if (!rest || (*rest && *rest != '=' && !strchr("IDUOLl", brief[strlen(brief) - 1])))
			return false;
	}
	reader->value = rest + (*rest == '=');
	if (!*rest && reader->at < reader->words.count)
		reader->value = reader->words.items[reader->at++];
	if (!*reader->value)
		reader->problem = format("has %s without a value; give it one", reader->word);
	return true;
}

static bool is_flag(const char *word, const char *names)
{
	return one_of(copy_span(word, strcspn(word, "=")), names);
}

static void refuse_arch_flag(struct flag_reader *reader, const char *word)
{
	if (is_flag(word, "-arch --gpu-architecture -code --gpu-code -gencode --generate-code "
	                  "--gpu-name --arch"))
		reader->problem =
			format("has the arch flag '%s'; archs come from ARCH or a .arch setting "
		               "alone, so move it there",
		               word);
}

static void take_macro(struct flag_reader *reader, struct flags *flags, const char *option)
{
	/* nvcc puts the value between double quotes for its shell, and escapes only those. */
	list_add(&flags->nvcc,
	         concat(option, nvcc_escaped(backslashed(reader->value, "\\$`")), NULL));
	list_add(&flags->host, concat(option, reader->value, NULL));
}

static void take_paths(struct flag_reader *reader, struct flags *flags, const char *option,
                       struct list *paths)
{
	struct list items = nvcc_items(reader->value);
	bool joined = equal(option, "-I");

	if (strpbrk(reader->value, joined || paths != &flags->included ? "`\"'\\" : "`\"'\\$"))
		reader->problem =
			format("has the path %s, and nvcc cannot pass on its quotes, backslashes "
		               "or backticks; rename it, or use a relative path",
		               word_quote(reader->value));
	for (size_t i = 0; i < items.count; i++) {
		list_add(paths, path_clean(items.items[i]));
		list_add(&flags->nvcc, concat(option, joined ? "" : "=", items.items[i], NULL));
		list_add_all(&flags->host, option, items.items[i], NULL);
	}
}

void flags_note_host(struct flags *flags, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		const char *next = i + 1 < words->count ? words->items[i + 1] : ".";

		if (starts_with(word, "-I"))
			list_add(&flags->folders, path_clean(word[2] ? word + 2 : next));
		else if (starts_with(word, "-isystem"))
			list_add(&flags->system_folders, path_clean(word[8] ? word + 8 : next));
		else if (equal(word, "-iquote"))
			list_add(&flags->folders, path_clean(next));
		else if (equal(word, "-include"))
			list_add(&flags->included, path_clean(next));
		else if ((starts_with(word, "-g") && !equal(word, "-g0")) ||
		         starts_with(word, "-fsanitize") || starts_with(word, "-fprofile") ||
		         starts_with(word, "-flto") || strstr(word, "coverage"))
			flags->keeps_lines = true;
	}
}

static void take_passed_on(struct flag_reader *reader, struct flags *flags, const char *option)
{
	struct list items = nvcc_items(reader->value), words = {0};

	for (size_t i = 0; i < items.count; i++)
		if (!words_split(items.items[i], &words))
			reader->problem =
				format("has an open quote in %s; close it", reader->value);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		refuse_arch_flag(reader, word);
		flags->keeps_lines |=
			one_of(word, "-g --device-debug -lineinfo --generate-line-info");
		list_add(&flags->nvcc, flag_passed_on(option, word));
		if (equal(option, "-Xlinker"))
			list_add_all(&flags->link, option, word, NULL);
		else if (equal(option, "-Xcompiler") &&
		         is_flag(word, "-fopenmp -pthread -fsanitize --coverage"))
			list_add(&flags->link, word);
	}
	if (equal(option, "-Xcompiler"))
		flags_note_host(flags, &words);
}

static bool take_step_options(struct flag_reader *reader, struct flags *flags)
{
	static const char *const steps[][2] = {
		{"-Xcompiler", "--compiler-options"}, {"-Xptxas", "--ptxas-options"},
		{"-Xnvlink", "--nvlink-options"},     {"-Xlinker", "--linker-options"},
		{"-Xfatbin", "--fatbin-options"},     {"-Xcudafe", "--cudafe-options"},
		{"-Xcicc", "--cicc-options"},
	};

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (flag_takes(reader, steps[i][0], steps[i][1])) {
			take_passed_on(reader, flags, steps[i][0]);
			return true;
		}
	}
	return false;
}

static const char *flags_read(const char *text, struct flags *flags, int depth);

/* Read here, so that their content is checked and counts as part of the command. */
static void take_option_files(struct flag_reader *reader, struct flags *flags)
{
	struct list paths = nvcc_items(reader->value);

	for (size_t i = 0; i < paths.count && !reader->problem; i++) {
		const char *text = file_text(paths.items[i]);

		list_add(&flags->option_files, paths.items[i]);
		if (!text)
			reader->problem = format("names the options file %s: %s", paths.items[i],
			                         strerror(errno));
		else if (reader->depth > 8)
			reader->problem = format("names %s, which includes itself", paths.items[i]);
		else
			reader->problem =
				flags_read(text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0),
			                   flags, reader->depth + 1);
	}
}

static void take_plain_flag(struct flag_reader *reader, struct flags *flags)
{
	const char *word = reader->word;

	refuse_arch_flag(reader, word);
	if (is_flag(word, OUTPUT_FLAGS))
		reader->problem =
			format("has '%s', but kernels.mk chooses what is written and where; "
		               "remove it (V=1 shows each command)",
		               word);
	flags->keeps_lines |= one_of(word, "-G --device-debug -g --debug -lineinfo "
	                                   "--generate-line-info -src-in-ptx --source-in-ptx") ||
	                      is_flag(word, "-sanitize --sanitize");
	flags->own_threads |= is_flag(word, "-t --threads -split-compile --split-compile "
	                                    "-split-compile-extended --split-compile-extended") ||
	                      (starts_with(word, "-t") && strspn(word + 2, "0123456789"));
	flags->any_host |= ends_with(word, "-allow-unsupported-compiler");
	flags->compress_mode |= is_flag(word, "-compress-mode --compress-mode");
	list_add(&flags->nvcc, word);
}

/* nvcc does not link our libraries, so what it would hand to the linker is noted for that. */
static void note_link_flag(struct flag_reader reader, struct flags *flags)
{
	if (flag_takes(&reader, "-cudart", "--cudart")) {
		flags->cudart = reader.value;
	} else if (flag_takes(&reader, "-L", "--library-path")) {
		struct list folders = nvcc_items(reader.value);

		for (size_t i = 0; i < folders.count; i++)
			list_add(&flags->link, concat("-L", folders.items[i], NULL));
	} else if (!is_flag(reader.word, "-lineinfo -lto -ltoir -lib -link -ldir") &&
	           flag_takes(&reader, "-l", "--library")) {
		struct list names = nvcc_items(reader.value);

		for (size_t i = 0; i < names.count; i++)
			if (one_of(names.items[i], "cudart cudart_static"))
				flags->cudart =
					equal(names.items[i], "cudart") ? "shared" : "static";
			else
				list_add(&flags->libraries, concat("-l", names.items[i], NULL));
	}
}

/* Flags whose text nvcc would hand to its shell as it is. */
static void take_unquoted_flag(struct flag_reader *reader, struct flags *flags)
{
	note_link_flag(*reader, flags);
	if (flag_takes(reader, "-ccbin", "--compiler-bindir"))
		flags->ccbin = reader->value;
	else if (!starts_with(reader->word, "-Ofc") && flag_takes(reader, "-O", "--optimize"))
		flags->optimize = reader->value;
	else if (flag_takes(reader, "-std", "--std"))
		flags->standard = reader->value;
	else if (flag_takes(reader, "-maxrregcount", "--maxrregcount"))
		flags->max_registers = reader->value;
	else if (flag_takes(reader, "-rdc", "--relocatable-device-code"))
		flags->rdc = equal(reader->value, "true");
	else if (one_of(reader->word, "-dc --device-c"))
		flags->rdc = true;
	else if (one_of(reader->word, "-dlto --dlink-time-opt -lto --lto"))
		flags->lto = flags->rdc = true;
	else
		take_plain_flag(reader, flags);
	if (strpbrk(reader->value, SHELL_SYNTAX))
		reader->problem = format("has %s, which nvcc would run as shell code; remove it",
		                         word_quote(reader->value));
}

static const char *flags_read(const char *text, struct flags *flags, int depth)
{
	struct flag_reader reader = {.depth = depth};

	if (!words_split(text, &reader.words))
		return "has a quote that is never closed; close it, or put a backslash before it";
	while (reader.at < reader.words.count && !reader.problem) {
		reader.value = reader.word = reader.words.items[reader.at++];
		if (flag_takes(&reader, "-D", "--define-macro"))
			take_macro(&reader, flags, "-D");
		else if (flag_takes(&reader, "-U", "--undefine-macro"))
			take_macro(&reader, flags, "-U");
		else if (flag_takes(&reader, "-I", "--include-path"))
			take_paths(&reader, flags, "-I", &flags->folders);
		else if (flag_takes(&reader, "-isystem", "--system-include"))
			take_paths(&reader, flags, "-isystem", &flags->system_folders);
		else if (flag_takes(&reader, "-include", "--pre-include"))
			take_paths(&reader, flags, "-include", &flags->included);
		else if (flag_takes(&reader, "-optf", "--options-file"))
			take_option_files(&reader, flags);
		else if (!take_step_options(&reader, flags))
			take_unquoted_flag(&reader, flags);
	}
	return reader.problem;
}

const char *flags_parse(const char *text, struct flags *flags)
{
	return flags_read(text, flags, 0);
}

void flags_extend(struct flags *flags, const struct flags *more)
{
	list_extend(&flags->nvcc, &more->nvcc);
	list_extend(&flags->host, &more->host);
	list_extend(&flags->folders, &more->folders);
	list_extend(&flags->system_folders, &more->system_folders);
	list_extend(&flags->included, &more->included);
	list_extend(&flags->option_files, &more->option_files);
	list_extend(&flags->link, &more->link);
	list_extend(&flags->libraries, &more->libraries);
	flags->cudart = more->cudart ? more->cudart : flags->cudart;
	flags->ccbin = more->ccbin ? more->ccbin : flags->ccbin;
	flags->optimize = more->optimize ? more->optimize : flags->optimize;
	flags->standard = more->standard ? more->standard : flags->standard;
	flags->max_registers = more->max_registers ? more->max_registers : flags->max_registers;
	flags->keeps_lines |= more->keeps_lines;
	flags->rdc |= more->rdc;
	flags->lto |= more->lto;
	flags->own_threads |= more->own_threads;
	flags->any_host |= more->any_host;
	flags->compress_mode |= more->compress_mode;
}

void flags_add_to_command(const struct flags *flags, struct list *argv)
{
	if (flags->optimize)
		list_add(argv, concat("-O", flags->optimize, NULL));
	if (flags->standard)
		list_add(argv, concat("-std=", flags->standard, NULL));
	if (flags->max_registers)
		list_add(argv, concat("-maxrregcount=", flags->max_registers, NULL));
	/* Not -dc, which ccache mistakes for -c. */
	if (flags->rdc)
		list_add(argv, "-rdc=true");
	list_extend(argv, &flags->nvcc);
}
