#include "steps/dry_run.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "config/flags.h"
#include "config/tool_words.h"
#include "cuda/target.h"

/* Parts of the names of options that have to do with files, or with the machine that compiles. */
#define HINTS_AT_FILES                                                                             \
	"file dump trace time src dir path keep list output log plugin profil coverage temps "     \
	"stack-usage callgraph opt-info save- split-dwarf native control specs optf olto record "  \
	"aux-info pch module report stats wrapper"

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
static bool is_for_preprocessor(const char *word, struct cpp_option option)
{
	/* clang's -include-pch only looks like -include. */
	return (option.kind != CPP_OTHER && option.kind != CPP_INCLUDE &&
	        option.kind != CPP_MACROS) ||
	       starts_with_any(word, "-Wp,-D -Wp,-U -fmacro-prefix-map= -nostdinc");
}

const char *host_step_flags_examine(const struct list *settings, struct leaks *leaks)
{
	if (host_words_write_byproducts(settings))
		return format("%s is to write more files than its output", settings->items[0]);
	for (size_t i = 1; i < settings->count; i++) {
		const char *word = settings->items[i];
		struct cpp_option option = cpp_option_at(settings, i);

		if (option.words == 2 || equal(word, "-x")) {
			i++;
			continue;
		}
		/* The last are keyed by what they resolve to: see toolchain_digest. */
		if (one_of(word, "-E -c " NATIVE_FLAGS) || is_for_preprocessor(word, option) ||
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

struct dry_run {
	struct steps *steps;
	const char *source, *folder;
	const char *cicc_folder;
};

/* nvcc hands each command to a shell. We run it without one, so it must hold only plain words. */
static bool needs_shell(const char *command)
{
	char quote = '\0';

	for (const char *at = command; *at; at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else if (strchr(!quote ? "$`|&;<>()*?[{~#" : quote == '"' ? "$`" : "", *at))
			return true;
	}
	return quote != '\0';
}

static bool classify_step(struct step *step)
{
	const char *program = path_base(step->argv.items[0]);

	if (equal(program, "cudafe++"))
		step->kind = STEP_SPLIT;
	else if (equal(program, "cicc"))
		step->kind = STEP_DEVICE;
	else if (equal(program, "ptxas"))
		step->kind = STEP_ASSEMBLE;
	else if (equal(program, "fatbinary"))
		step->kind = STEP_BUNDLE;
	else if (list_has(&step->argv, "-E"))
		step->kind = STEP_PREPROCESS;
	else
		step->kind = STEP_HOST;
	return step->kind != STEP_HOST || list_has(&step->argv, "-c");
}

/* Takes an option whose next word is a temporary file or the arch. Files go by name, not position.
 */
static bool take_pair(const struct dry_run *run, struct step *step, const char *option,
                      const char *value)
{
	bool temporary = path_below(value, run->folder), splits = step->kind == STEP_SPLIT;

	if (temporary && equal(option, splits ? "--gen_c_file_name" : "-o"))
		step->output = value;
	else if (temporary && equal(option, "--module_id_file_name"))
		step->module_id = value;
	else if (equal(option, "--stub_file_name") && (temporary || splits))
		step->stub = value;
	else if (step->kind == STEP_DEVICE && equal(option, "-arch") &&
	         starts_with(value, "compute_"))
		step->arch = after_prefix(value, "compute_");
	else
		/* cicc writes these two, and nothing reads them. */
		return temporary && one_of(option, "--gen_c_file_name --gen_device_file_name");
	return true;
}

/* As take_pair, for a word that stands alone. */
static bool take_word(const struct dry_run *run, struct step *step, const char *word)
{
	const char *image = step->kind == STEP_BUNDLE ? strstr(word, ",file=") : NULL, *value;

	if (step->kind == STEP_PREPROCESS ? equal(word, run->source)
	                                  : steps_maker(run->steps, word) != NULL) {
		if (step->input)
			return false;
		step->input = word;
	} else if (step->kind == STEP_ASSEMBLE && (value = after_prefix(word, "-arch=sm_"))) {
		step->arch = value;
	} else if (step->kind == STEP_BUNDLE && (value = after_prefix(word, "--create="))) {
		step->output = value;
	} else if (step->kind == STEP_BUNDLE &&
	           (value = after_prefix(word, "--embedded-fatbin="))) {
		step->embedded = value;
	} else if (equal(word, "--gen_module_id_file")) {
		step->makes_module_id = true;
	} else {
		return image && steps_maker(run->steps, image + strlen(",file="));
	}
	return true;
}

/* nvcc gives the source's absolute path, and kernels.mk follows it with a relative one. */
static bool is_overridden_path(const struct step *step, size_t index)
{
	if (!equal(step->argv.items[index], "--orig_src_path_name"))
		return false;
	for (size_t i = index + 2; i < step->argv.count; i++)
		if (starts_with(step->argv.items[i], "--orig_src_path_name="))
			return true;
	return false;
}

/* It would keep two checkouts from sharing results. */
static void drop_overridden_path(struct step *step)
{
	struct list kept = {0};

	for (size_t i = 0; i < step->argv.count; i++)
		if (is_overridden_path(step, i))
			i++;
		else
			list_add(&kept, step->argv.items[i]);
	step->argv = kept;
}

static const char *read_step_words(const struct dry_run *run, struct step *step)
{
	const struct list *argv = &step->argv;

	list_add(&step->settings, path_base(argv->items[0]));
	drop_overridden_path(step);
	for (size_t i = 1; i < argv->count; i++) {
		const char *word = argv->items[i];

		if (i + 1 < argv->count && take_pair(run, step, word, argv->items[i + 1]))
			i++;
		else if (take_word(run, step, word))
			continue;
		else if (strstr(word, run->folder))
			return format("%s has a temporary file of unknown use, %s",
			              step->settings.items[0], path_base(word));
		else
			list_add(&step->settings, word);
	}
	return NULL;
}

static bool reads_from(const struct steps *steps, const struct step *step, enum step_kind kind)
{
	const struct step *maker = step->input ? steps_maker(steps, step->input) : NULL;

	return maker && maker->kind == kind;
}

static bool has_usual_files(const struct steps *steps, const struct step *step)
{
	const struct step *split = steps_find(steps, STEP_SPLIT);
	const struct step *bundle = steps_find(steps, STEP_BUNDLE);

	if (steps_find(steps, STEP_HOST))
		return false;
	if (!step->output)
		return step->kind == STEP_ASSEMBLE && !step->arch && !bundle &&
		       reads_from(steps, step, STEP_DEVICE);
	if (steps_maker(steps, step->output))
		return false;
	switch (step->kind) {
	case STEP_PREPROCESS:
		return step->input != NULL;
	case STEP_SPLIT:
		return !split && !steps_find(steps, STEP_DEVICE) && step->makes_module_id &&
		       step->module_id && step->stub && reads_from(steps, step, STEP_PREPROCESS);
	case STEP_DEVICE:
		return step->arch && step->module_id && !(split && step->makes_module_id) &&
		       !bundle && reads_from(steps, step, STEP_PREPROCESS);
	case STEP_ASSEMBLE:
		return step->arch && !bundle && reads_from(steps, step, STEP_DEVICE);
	case STEP_BUNDLE:
		return !bundle;
	default:
		return bundle && bundle->embedded && reads_from(steps, step, STEP_SPLIT);
	}
}

static const char *read_command(struct dry_run *run, const char *command)
{
	const char *cicc = after_prefix(command, "\"$CICC_PATH/cicc\"");
	struct steps *steps = run->steps;
	struct step step = {0};

	if (cicc && run->cicc_folder) {
		list_add(&step.argv, path_join(run->cicc_folder, "cicc"));
		command = cicc;
	}
	if (needs_shell(command) || !words_split(command, &step.argv) || !step.argv.count)
		return "one of nvcc's steps needs a shell";
	if (!classify_step(&step))
		return format("nvcc has a step of unknown kind, %s", path_base(step.argv.items[0]));

	const char *problem = read_step_words(run, &step);
	if (!problem)
		problem = step.kind == STEP_PREPROCESS || step.kind == STEP_HOST
		                  ? host_step_flags_examine(&step.settings, &steps->leaks)
		                  : device_step_flags_examine(&step.settings, &steps->leaks);
	if (!problem && !has_usual_files(steps, &step))
		problem = format("%s has other files than usual", step.settings.items[0]);
	steps->items = grow(steps->items, steps->count, sizeof(*steps->items));
	steps->items[steps->count++] = step;
	return problem;
}

static bool sets_variable(const char *line)
{
	size_t size = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	return size && line[size] == '=';
}

const char *steps_parse(struct steps *steps, const char *dry_run, const char *source,
                        const char *folder)
{
	struct dry_run run = {.steps = steps, .source = source, .folder = folder};
	const char *problem = NULL;
	char *rest = copy_text(dry_run);

	for (const char *line; !problem && (line = next_line(&rest));) {
		const char *body = after_prefix(line, "#$ ");

		if (starts_with(line, "nvcc warning")) {
			buffer_printf(&steps->warnings, "%s\n", line);
		} else if (!body) {
			problem = *line ? "nvcc's dry run has a line of unknown kind" : NULL;
		} else if (sets_variable(body)) {
			list_add(&steps->environment, body);
			if (starts_with(body, "CICC_PATH="))
				run.cicc_folder = after_prefix(body, "CICC_PATH=");
		} else {
			problem = read_command(&run, body);
		}
	}
	if (!problem && !steps_find(steps, STEP_DEVICE))
		problem = "nvcc's dry run compiles no device code";
	if (!problem && !steps_find(steps, STEP_SPLIT) != !steps_find(steps, STEP_HOST))
		problem = "nvcc's dry run has half of a host side";
	return problem;
}

const struct step *steps_find(const struct steps *steps, enum step_kind kind)
{
	for (const struct step *step = steps->items; step != END_OF(steps->items, steps->count);
	     step++)
		if (step->kind == kind)
			return step;
	return NULL;
}

const struct step *steps_maker(const struct steps *steps, const char *file)
{
	for (size_t i = 0; i < steps->count; i++)
		if (steps->items[i].output && equal(steps->items[i].output, file))
			return &steps->items[i];
	return NULL;
}

struct list words_with(const struct list *words, const char *from, const char *to)
{
	struct list changed = {0};

	for (size_t i = 0; i < words->count; i++) {
		const char *word = from && equal(words->items[i], from) ? to : words->items[i];

		if (word)
			list_add(&changed, word);
	}
	return changed;
}
