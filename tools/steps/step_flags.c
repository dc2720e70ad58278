#include "steps/step_flags.h"

#include <string.h>

#include "base/file.h"
#include "config/tool_words.h"

/* Parts of the names of options that have to do with files, or with the machine that compiles. */
#define HINTS_AT_FILES                                                                             \
	"file dump trace time src dir path keep list output log plugin profil coverage temps "     \
	"stack-usage callgraph opt-info save- split-dwarf native control specs optf olto record "  \
	"aux-info pch module report stats wrapper"

/* Options of the host compiler whose next word is their value. */
#define HOST_PAIRS "-D -U -I -x -include -imacros -isystem -iquote -idirafter --sysroot -isysroot"

/*
 * Beginnings of host flags, apart from a "no-" after -f, that are known to keep positions and file
 * names out of the object. Any other flag is taken to let them in.
 */
#define HOST_NEUTRAL                                                                               \
	"-O -W -w -m -std= -pthread -pipe -pedantic -fPIC -fpic -fPIE -fpie -frandom-seed= "       \
	"-fvisibility -fomit-frame-pointer -fstrict- -fexceptions -frtti -ffast-math "             \
	"-fmath-errno "                                                                            \
	"-ffp-contract -ffunction-sections -fdata-sections -fstack-protector -fstack-clash "       \
	"-fcf-protection -fasynchronous-unwind -funwind-tables -funroll -ftree- -finline -fwrapv " \
	"-fplt -fsemantic-interposition -fpermissive -fdiagnostics-color -fmessage-length "        \
	"-fmax-errors -fsigned-char -funsigned-char -fcommon -fbuiltin -fabi-version "             \
	"-fgnu-unique "                                                                            \
	"-fthreadsafe-statics -ftemplate- -fconstexpr- -ffinite-math -ftrapping-math"

static bool hints_at_files(const char *word)
{
	struct list hints = list_split(HINTS_AT_FILES, " ");
	const char *value = strchr(word, '='), *name = copy_span(word, strcspn(word, "="));

	for (size_t i = 0; *word == '-' && i < hints.count; i++)
		if (strstr(name, hints.items[i]))
			return true;
	value = value ? value + 1 : word;
	return *word == '@' || strchr(word, '/') || equal(value, "native") ||
	       (*value != '-' && file_exists(value) && !is_folder(value));
}

static const char *unknown_flag(const struct list *settings, const char *word)
{
	return format("%s has the flag %s, which may involve other files", settings->items[0],
	              word);
}

/* The preprocessor always runs, and reports what it read, so its search and macros are free. */
static bool is_for_preprocessor(const char *word)
{
	return starts_with_any(word,
	                       "-D -U -I -isystem -iquote -idirafter --sysroot= -Wp,-D -Wp,-U "
	                       "-fmacro-prefix-map= -nostdinc");
}

const char *host_step_flags_examine(const struct list *settings, struct leaks *leaks)
{
	if (host_words_write_byproducts(settings))
		return format("%s is to write more files than its output", settings->items[0]);
	for (size_t i = 1; i < settings->count; i++) {
		const char *word = settings->items[i];

		if (one_of(word, HOST_PAIRS)) {
			i++;
			continue;
		}
		if (one_of(word, "-E -c") || is_for_preprocessor(word) ||
		    starts_with(word, "-frandom-seed="))
			continue;

		bool maps_names = starts_with_any(word, "-ffile-prefix-map= -fdebug-prefix-map=");
		bool warns = starts_with(word, "-W") && !starts_with_any(word, "-Wa, -Wp,");
		/* -C and -P change the form of the preprocessor's output, and -M its list of files.
		 */
		if (!maps_names && !warns &&
		    (hints_at_files(word) ||
		     starts_with_any(word, "-C -P -M -B -d -v -Wa, -Wp, -X")))
			return unknown_flag(settings, word);
		if (list_has(settings, "-c") &&
		    !starts_with_any(replaced(word, "-fno-", "-f"), HOST_NEUTRAL))
			leaks->host_lines = true;
	}
	return NULL;
}

/* The values of these are written into the output, and never opened. */
static bool is_label(const char *word)
{
	return starts_with_any(word,
	                       "--orig_src_file_name --orig_src_path_name --include_file_name "
	                       "--frandom-seed --ident= --cmdline= --cicc-cmdline=");
}

const char *device_step_flags_examine(const struct list *settings, struct leaks *leaks)
{
	for (size_t i = 1; i < settings->count; i++) {
		const char *word = settings->items[i];

		if (is_label(word))
			i += !strchr(word, '=');
		else if (hints_at_files(word))
			return unknown_flag(settings, word);
		else if (one_of(word, "-g --device-debug --debug_mode -debug-compile"))
			leaks->file_names = leaks->device_lines = true;
		/* With -lto cicc's output is its IR, which has line numbers. */
		else if (equal(word, "-lto") || strstr(word, "line-info") ||
		         strstr(word, "lineinfo") || strstr(word, "sanitize") ||
		         strstr(word, "debug"))
			leaks->device_lines = true;
	}
	return NULL;
}
