#include "compiler/lookups.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "compiler/host.h"
#include "compiler/nvcc.h"

/* The operators are errors outside an #if, so the compiler is shown them under another name. */
#define OPERATOR_PREFIX "__has_"
#define INERT_PREFIX "kmk_has_"
#define FILE_MARK "kmk_file "

/* An operator, or a macro of the system's that hands its one argument to one, as CCCL has. */
struct prober {
	const char *name;
	struct include kind;
};

static const struct prober probe_operators[] = {
	{"__has_include_next", {.next = true}},
	{"__has_include", {0}},
	{"__has_embed", {.embed = true}},
};

struct probing {
	const struct search *search;
	struct probes probes;
	struct map noted;
	struct prober *probers;
	size_t prober_count;
	struct map name_words; /* the identifiers in each <NAME> that went through a macro */
	bool by_macro;         /* the text does not show every name */
};

static bool in_identifier(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static const char *past_blanks(const char *at)
{
	return at + strspn(at, " \t");
}

/* The next place where the identifier stands whole, or NULL. */
static const char *find_identifier(const char *text, const char *from, const char *name)
{
	for (const char *at = from; (at = strstr(at, name)); at++)
		if (!(at > text && in_identifier(at[-1])) && !in_identifier(at[strlen(name)]))
			return at;
	return NULL;
}

/* The identifier that ends before `at`, with only those characters between them. */
static char *identifier_before(const char *text, const char *at, const char *between)
{
	while (at > text && strchr(between, at[-1]))
		at--;

	const char *start = at;
	while (start > text && in_identifier(start[-1]))
		start--;
	return copy_span(start, (size_t)(at - start));
}

/* Its name is NULL unless "NAME" or <NAME> stands at that place. */
static struct include header_name_at(const char *at, struct include include)
{
	include.quoted = *at == '"';
	if (*at == '"' || *at == '<')
		include.name = copy_span(at + 1, strcspn(at + 1, include.quoted ? "\"\n" : "<>\n"));
	return include;
}

static void probing_note(struct probing *probing, const char *from, const struct include *include)
{
	struct list paths = search_candidates(probing->search, from, include);
	struct list *list = search_is_system(probing->search, from) ? &probing->probes.shared
	                                                            : &probing->probes.own;

	for (size_t i = 0; i < paths.count; i++) {
		if (stat_cached(paths.items[i])->folder)
			continue;
		if (map_mark(&probing->noted, paths.items[i]))
			list_add(list, paths.items[i]);
		if (stat_cached(paths.items[i])->exists && !include->next)
			break;
	}
}

static void probing_add(struct probing *probing, struct prober prober)
{
	for (size_t i = 0; i < probing->prober_count; i++)
		if (equal(probing->probers[i].name, prober.name) &&
		    probing->probers[i].kind.next == prober.kind.next &&
		    probing->probers[i].kind.embed == prober.kind.embed)
			return;
	probing->probers = grow(probing->probers, probing->prober_count, sizeof(prober));
	probing->probers[probing->prober_count++] = prober;
}

/* The macro's name if the directive is "define NAME(X) ...", and `operand` is "X)". Else NULL. */
static const char *forwarding_macro(const char *directive, const char *operand)
{
	const char *open = strchr(directive, '(');
	size_t size = strcspn(operand, ")");

	if (!starts_with(directive, "define") || !open || open + 1 == operand || !operand[size] ||
	    strncmp(open + 1, operand, size + 1) != 0)
		return NULL;

	const char *name = identifier_before(directive, open, "");
	return past_blanks(directive + strlen("define")) + strlen(name) == open ? name : NULL;
}

/* Takes the use of a prober at that place in a directive of the file `from`. */
static void probing_take_use(struct probing *probing, struct prober prober, const char *from,
                             const char *directive, const char *at)
{
	const char *open = past_blanks(at + strlen(prober.name)), *macro;
	const char *operand = *open == '(' ? past_blanks(open + 1) : "";
	struct include include = header_name_at(operand, prober.kind);
	bool system = search_is_system(probing->search, from);
	bool in_macro = starts_with(directive, "define");

	if (one_of(identifier_before(directive, at, " \t("), "defined define"))
		return;
	if (include.name)
		probing_note(probing, from, &include);
	if (include.name && !include.quoted &&
	    (in_macro || !starts_with(prober.name, OPERATOR_PREFIX))) {
		struct list words = list_split(include.name, "/.-+ ");

		for (size_t i = 0; i < words.count; i++)
			map_mark(&probing->name_words, words.items[i]);
	}
	if (system && (macro = forwarding_macro(directive, operand)))
		probing_add(probing, (struct prober){macro, prober.kind});
	/* A macro expands the words in <NAME>, and seeks "NAME" beside the file that uses it. */
	else if (!include.name || (in_macro && (!system || include.quoted)))
		probing->by_macro = true;
}

/* Whether a directive of the project's may build an operator, or call one under another name. */
static bool hides_operator(const char *directive)
{
	for (const char *at = directive;
	     !starts_with(directive, "define") && (at = strchr(at, '(')); at++)
		if (header_name_at(past_blanks(at + 1), (struct include){0}).name &&
		    !starts_with(identifier_before(directive, at, " \t"), OPERATOR_PREFIX))
			return true;
	return find_identifier(directive, directive, "__has") ||
	       find_identifier(directive, directive, OPERATOR_PREFIX);
}

static void probing_read_file(struct probing *probing, size_t index, const char *path)
{
	bool system = search_is_system(probing->search, path);
	const struct includes *includes = includes_of(path, system);
	struct prober prober = probing->probers[index];

	for (size_t i = 0; i < includes->directive_count; i++) {
		const char *text = includes->directives[i].text;
		const char *embedded = index ? NULL : after_prefix(text, "embed");

		for (const char *at = text; (at = find_identifier(text, at, prober.name)); at++)
			probing_take_use(probing, prober, path, text, at);
		if (embedded) {
			struct include include = header_name_at(past_blanks(embedded),
			                                        (struct include){.embed = true});

			probing->by_macro |= !include.name;
			if (include.name)
				probing_note(probing, path, &include);
		}
		if (!index && !system && !starts_with(text, "pragma"))
			probing->by_macro |= hides_operator(text);
	}
}

static bool defines_name_word(const struct probing *probing, const char *definition)
{
	char *name = copy_span(definition, strcspn(definition, " \t(="));
	bool found = map_get(&probing->name_words, name);

	free(name);
	return found;
}

/* Whether a word in one of those names is a macro itself, as in HAS(<FOLDER/a.h>). */
static bool name_word_is_macro(const struct probing *probing, const struct list *files)
{
	for (const char *at = probing->search->words; (at = strstr(at, "-D")); at++)
		if (defines_name_word(probing, past_blanks(at + strlen("-D"))))
			return true;
	for (size_t i = 0; i < files->count; i++) {
		const struct includes *includes = includes_of(files->items[i], true);

		for (size_t j = 0; j < includes->directive_count; j++) {
			const char *rest = after_prefix(includes->directives[j].text, "define");

			if (rest && defines_name_word(probing, past_blanks(rest)))
				return true;
		}
	}
	return false;
}

/* What a compiler writes to standard output. Its messages must not land in the middle of that. */
static char *preprocessor_output(const struct job *job, const struct list *command)
{
	const char *path = job_temporary(job, "messages"), *messages;
	struct list argv = {0};
	struct outcome outcome;

	list_add_all(&argv, "/bin/sh", "-c", "exec \"$@\" 2>\"$0\"", path, NULL);
	list_extend(&argv, command);
	if (!process_run(&argv, job_environment(job), &outcome))
		question_failed(outcome.status,
		                (messages = file_text(path)) ? messages : outcome.output.data);
	return outcome.output.data;
}

/* A file that the preprocessor is in, and the first of its directives that is not yet copied. */
struct open_file {
	const char *path;
	const struct includes *includes;
	size_t next;
	unsigned long line; /* 0 while the output is of another name, as <built-in> */
};

/* A text with the definitions of one pass, and between them its conditions as plain lines. */
struct replay {
	const struct search *search;
	struct buffer text;
	struct list entered;
	struct open_file *files;
	size_t depth;
};

static void replay_enter(struct replay *replay, const char *path)
{
	static const struct includes none;
	bool real = *path != '<';

	replay->files = reallocate(replay->files, (replay->depth + 1) * sizeof(*replay->files));
	replay->files[replay->depth++] = (struct open_file){
		.path = path,
		.includes =
			real ? includes_of(path, search_is_system(replay->search, path)) : &none};
	if (real)
		list_add(&replay->entered, path);
}

/* Copies the open file's conditions before that line. An unclosed one would swallow the next. */
static void replay_conditions(struct replay *replay, unsigned long line)
{
	struct open_file *file = &replay->files[replay->depth - 1];

	for (; file->next < file->includes->directive_count &&
	       file->includes->directives[file->next].line < line;
	     file->next++) {
		const char *text = file->includes->directives[file->next].text;
		long open = 0;

		for (const char *at = text; *at && open >= 0; at++)
			open += (*at == '(') - (*at == ')');
		if (open || starts_with(text, "define"))
			continue;
		buffer_printf(&replay->text, FILE_MARK "\"%s\"\n", file->path);
		if (starts_with(text, "embed"))
			buffer_printf(&replay->text, "__has_embed(%s)\n", text + strlen("embed"));
		else
			buffer_printf(&replay->text, "%s%s\n",
			              starts_with(text, "pragma") ? "#" : "", text);
	}
}

/* In `# LINE "NAME" FLAGS`, the flag 1 enters a file and 2 returns to one. */
static void replay_marker(struct replay *replay, const char *marker)
{
	const char *start = strchr(marker, '"'), *end = strrchr(marker, '"');
	struct buffer name = {0};

	if (start == end)
		return;
	/* clang writes the bytes beyond ASCII in octal. */
	for (const char *at = start + 1; at < end; at++) {
		char byte = *at;

		if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
			byte = (char)strtol(copy_span(at + 1, 3), NULL, 8);
			at += 3;
		}
		buffer_add_bytes(&name, &byte, 1);
	}

	const char *path = path_clean(buffer_text(&name));
	if (starts_with(end, "\" 1")) {
		replay_conditions(replay, replay->files[replay->depth - 1].line);
		replay_enter(replay, path);
	} else if (starts_with(end, "\" 2") && replay->depth > 1) {
		replay_conditions(replay, -1ul);
		replay->depth--;
	}

	struct open_file *file = &replay->files[replay->depth - 1];
	file->line = equal(path, file->path) ? strtoul(marker + 1, NULL, 10) : 0;
	buffer_free(&name);
}

/* Adds one pass. Its conditions, with their macros expanded, go to `expanded`. */
static void replay_pass(const struct job *job, struct replay *replay, struct list argv,
                        struct buffer *expanded)
{
	const char *path = job_temporary(job, "conditions");
	struct list expand = {0};

	list_add_all(&argv, "-dD", "-w", "-MD", "-MF", job_temporary(job, "conditions.d"), NULL);

	char *output = preprocessor_output(job, &argv), *rest = output;
	replay_enter(replay, path_clean(job->unit->path));
	for (const char *line; (line = next_line(&rest));) {
		struct open_file *file = &replay->files[replay->depth - 1];

		if (starts_with(line, "# ") && isdigit((unsigned char)line[2])) {
			replay_marker(replay, line);
			continue;
		}
		if (starts_with(line, "#define ") || starts_with(line, "#undef ")) {
			replay_conditions(replay, file->line);
			buffer_printf(&replay->text, "%s\n", line);
		}
		file->line += file->line > 0;
	}
	for (; replay->depth; replay->depth--)
		replay_conditions(replay, -1ul);
	free(output);

	const char *text = replaced(buffer_text(&replay->text), OPERATOR_PREFIX, INERT_PREFIX);
	buffer_free(&replay->text);
	/* A condition in a branch that was not taken may well be in error. */
	list_add_all(&expand, job->toolkit->host, "-E", "-P", "-undef", "-w", "-x",
	             host_language(job->unit), path,
	             job->toolkit->host_family == HOST_CLANG ? "-ferror-limit=0" : NULL, NULL);
	if (file_write(path, text, strlen(text)))
		buffer_add(expanded, preprocessor_output(job, &expand));
	else
		question_failed(1, strerror(errno));
}

/* The command as far as it is known to work: a compiler may refuse some of the .try_flags. */
static struct list replay_command(const struct job *job, unsigned roles)
{
	struct command command = job->rule->command(job);
	struct list tried = {0};

	for (size_t i = 0; i < job->unit->try_flags.count; i++) {
		struct list argv = {0};

		list_add_all(&argv, job->toolkit->host, "-Werror", job->unit->try_flags.items[i],
		             "-E", "-x", host_language(job->unit), "/dev/null", NULL);
		if (*preprocessor_output(job, &argv))
			list_add(&tried, job->unit->try_flags.items[i]);
	}
	tried = job->rule->by_host ? tried : nvcc_host_flags(&tried);
	command_replace(&command, WORD_TRIED, &tried);
	return command_words(&command, roles | WORDS_OF_COMPILER | WORD_TRIED | WORD_SOURCE);
}

/* nvcc has a pass for each arch, and one for the host. */
static void replay_nvcc_passes(const struct job *job, struct replay *replay,
                               struct buffer *expanded)
{
	struct list argv = replay_command(job, WORD_ARCH | WORD_PHASE);

	list_add(&argv, "--dryrun");

	char *steps = question_ask(&argv, job_environment(job));
	for (const char *line; (line = next_line(&steps));) {
		struct list words = {0}, pass = {0};

		if (!starts_with(line, "#$ ") || !words_split(line + strlen("#$ "), &words) ||
		    !list_has(&words, "-E"))
			continue;
		list_add(&pass, job->toolkit->host);
		for (size_t i = 1; i < words.count; i++)
			if (equal(words.items[i], "-o"))
				i++;
			else
				list_add(&pass, words.items[i]);
		replay_pass(job, replay, pass, expanded);
	}
}

static void probing_read_expanded(struct probing *probing, char *text)
{
	const char *from = ".";

	for (const char *line; (line = next_line(&text));) {
		const char *path = after_prefix(past_blanks(line), FILE_MARK "\"");

		from = path ? copy_span(path, strcspn(path, "\"")) : from;
		for (const char *at = line; (at = strstr(at, INERT_PREFIX));) {
			at += strlen(INERT_PREFIX);

			const char *open = at + strcspn(at, "()");
			struct include include = header_name_at(
				*open == '(' ? past_blanks(open + 1) : "",
				(struct include){.next = starts_with(at, "include_next"),
			                         .embed = starts_with(at, "embed")});
			if (!include.name || !starts_with_any(at, "include embed"))
				continue;
			probing_note(probing, from, &include);
			/* The output parts tokens that would otherwise run together. */
			include.name = replaced(include.name, " ", "");
			if (!include.quoted)
				probing_note(probing, from, &include);
		}
	}
}

static void probing_ask(struct probing *probing, const struct job *job)
{
	static const struct job *asked;
	static struct buffer expanded;
	static struct list entered;

	if (asked != job) {
		struct replay replay = {.search = probing->search};

		asked = job;
		buffer_free(&expanded);
		if (job->rule->by_host) {
			struct list argv = replay_command(job, 0);

			list_add(&argv, "-E");
			replay_pass(job, &replay, argv, &expanded);
		} else {
			replay_nvcc_passes(job, &replay, &expanded);
		}
		entered = replay.entered;
		list_sort(&entered);
	}
	probing->probes.entered = entered;
	probing_read_expanded(probing, copy_text(buffer_text(&expanded)));
}

struct probes probes_of(const struct job *job, const struct search *search,
                        const struct list *files, enum asking asking)
{
	struct probing probing = {.search = search, .by_macro = asking == ASK_ALWAYS};

	for (size_t i = 0; i < COUNT_OF(probe_operators); i++)
		probing_add(&probing, probe_operators[i]);
	for (size_t i = 0; i < probing.prober_count; i++) {
		for (size_t j = 0; j < files->count; j++)
			probing_read_file(&probing, i, files->items[j]);
		probing.by_macro |=
			strstr(search->words, i ? probing.probers[i].name : "__has") != NULL;
	}
	probing.by_macro |= probing.name_words.count && name_word_is_macro(&probing, files);
	if (probing.by_macro && asking != ASK_NEVER && job->unit->language != LANGUAGE_PTX)
		probing_ask(&probing, job);
	map_free(&probing.noted);
	return probing.probes;
}
