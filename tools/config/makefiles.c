#include "config/makefiles.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

enum statement_kind {
	STATEMENT_ASSIGNMENT,
	STATEMENT_TARGET_VARIABLE,
	STATEMENT_RULE,
	STATEMENT_RECIPE,
	STATEMENT_EXPORT,
	STATEMENT_INCLUDE,
	STATEMENT_CONDITIONAL,
	STATEMENT_OTHER,
};

struct statement {
	enum statement_kind kind;
	const char *text;
	const char *left;   /* the variable, the targets, or the directive */
	const char *right;  /* what follows them */
	const char *target; /* of a target variable */
	size_t file;        /* an index into the paths */
};

bool is_shell_name(const char *name)
{
	const char *at = name;

	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	return !*at && at > name && !isdigit((unsigned char)*name);
}

/* The first of the characters that is outside every $(...), or else the end. */
static const char *outside_references(const char *text, const char *characters)
{
	int depth = 0;

	for (const char *at = text;; at++) {
		if (!*at || (!depth && strchr(characters, *at)))
			return at;
		if ((*at == '\\' && at[1]) || (*at == '$' && at[1] == '$'))
			at++;
		else if ((*at == '(' || *at == '{') && (depth || (at > text && at[-1] == '$')))
			depth++;
		else if ((*at == ')' || *at == '}') && depth)
			depth--;
	}
}

static const char *span_trimmed(const char *start, const char *end)
{
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	return copy_span(start, (size_t)(end - start));
}

/* Takes the first word off *rest, where a reference is never cut. */
static const char *take_make_word(const char **rest)
{
	const char *start = *rest + strspn(*rest, BLANKS), *end = outside_references(start, BLANKS);

	*rest = end + strspn(end, BLANKS);
	return span_trimmed(start, end);
}

/* The length of the assignment's operator that stands here, or 0. */
static size_t operator_length(const char *at)
{
	size_t length = *at && strchr("+?!", *at) ? 1 : strspn(at, ":");

	return at[length] == '=' ? length + 1 : 0;
}

static void note_exports(struct makefiles *makefiles, struct list *into, const char *names)
{
	while (*names) {
		const char *name = take_make_word(&names);

		if (is_shell_name(name) || (strstr(name, "$(") && !strstr(name, "$$")))
			list_add(into, name);
		makefiles->exports_unknown |= strchr(name, '$') != NULL;
	}
}

/* Takes `export`, `override` and the like off the front. Returns the list that they ask for. */
static struct list *take_modifiers(struct makefiles *makefiles, const char **text)
{
	struct list *asked = NULL;

	for (const char *rest = *text; starts_with_any(rest, "export unexport over priv define");) {
		const char *word = take_make_word(&rest);

		if (!one_of(word, "export unexport override private define") ||
		    operator_length(rest))
			break;
		if (ends_with(word, "export"))
			asked = *word == 'e' ? &makefiles->exported : &makefiles->unexported;
		*text = rest;
	}
	return asked;
}

/* False if the text has a rule's colon or semicolon before any operator. */
static bool read_assignment(const char *text, struct statement *statement)
{
	const char *at = outside_references(text, ":=;");

	if (*at == '=' && at > text && strchr("+?!", at[-1]))
		at--;
	if (!operator_length(at))
		return false;
	statement->left = span_trimmed(text, at);
	statement->right = at + operator_length(at);
	return true;
}

static enum statement_kind read_rule(struct makefiles *makefiles, const char *text,
                                     struct statement *statement)
{
	const char *colon = outside_references(text, ":"), *rest = colon + strspn(colon, ": \t");
	const char *variable = rest;
	bool exports = take_modifiers(makefiles, &variable) == &makefiles->exported;

	if (!*colon)
		return STATEMENT_OTHER;
	if (read_assignment(variable, statement)) {
		statement->target = span_trimmed(text, colon);
		list_add(&makefiles->target_variables, statement->left);
		list_add(&makefiles->variable_targets, statement->target);
		if (exports)
			note_exports(makefiles, &makefiles->exported_for_targets, statement->left);
		return STATEMENT_TARGET_VARIABLE;
	}
	statement->left = span_trimmed(text, colon);
	statement->right = rest;
	for (const char *words = span_trimmed(rest, outside_references(rest, ";"));
	     *words && *statement->left != '.';)
		list_add(&makefiles->prerequisites, take_make_word(&words));
	makefiles->exports_all |= equal(statement->left, ".EXPORT_ALL_VARIABLES");
	return STATEMENT_RULE;
}

static enum statement_kind read_statement(struct makefiles *makefiles, const char *text,
                                          struct statement *statement)
{
	const char *rest = text, *first = take_make_word(&rest);
	struct list *exports = take_modifiers(makefiles, &text);
	bool conditional = one_of(first, "ifeq ifneq ifdef ifndef else endif");

	if (!operator_length(rest) && (conditional || one_of(first, "include -include sinclude"))) {
		statement->left = first;
		statement->right = rest;
		return conditional ? STATEMENT_CONDITIONAL : STATEMENT_INCLUDE;
	}
	if (read_assignment(text, statement)) {
		list_add(&makefiles->assigned, statement->left);
		if (exports)
			note_exports(makefiles, exports, statement->left);
		/* The body of a define is read as statements too, since $(eval) may get it. */
		return strstr(statement->text, "define") ? STATEMENT_OTHER : STATEMENT_ASSIGNMENT;
	}
	if (!exports || *outside_references(text, ":"))
		return read_rule(makefiles, text, statement);
	if (!*text)
		makefiles->exports_all = exports == &makefiles->exported;
	note_exports(makefiles, exports, text);
	return strstr(statement->text, "define") ? STATEMENT_OTHER : STATEMENT_EXPORT;
}

static enum statement_kind add_statement(struct makefiles *makefiles, const char *text, size_t file,
                                         bool is_recipe)
{
	struct statement statement = {
		.kind = STATEMENT_RECIPE, .text = text, .left = "", .right = text, .file = file};

	if (!is_recipe) {
		statement.kind = read_statement(makefiles, text, &statement);
		list_add(&makefiles->lines, text);
	}
	makefiles->statements = grow(makefiles->statements, makefiles->count, sizeof(statement));
	makefiles->statements[makefiles->count++] = statement;
	return statement.kind;
}

static void add_makefile(struct makefiles *makefiles, const char *path)
{
	if (!equal(path_base(path), "kernels.mk") && !ends_with(path, ".d"))
		list_add_new(&makefiles->paths, path_clean(path));
}

static void read_makefile_text(struct makefiles *makefiles, char *text, size_t file)
{
	bool in_rule = false;

	text = replaced(replaced(text, "\\\r\n", " "), "\\\n", " ");
	for (const char *line; (line = next_line(&text));) {
		bool is_recipe = in_rule && *line == '\t';

		line += strspn(line, BLANKS);
		if (!is_recipe)
			line = span_trimmed(line, outside_references(line, "#"));
		if (!*line)
			continue;

		enum statement_kind kind = add_statement(makefiles, line, file, is_recipe);
		const char *rest = makefiles->statements[makefiles->count - 1].right;
		if (kind != STATEMENT_CONDITIONAL)
			in_rule = kind == STATEMENT_RULE || kind == STATEMENT_RECIPE;
		while (kind == STATEMENT_INCLUDE && *rest) {
			const char *path = take_make_word(&rest);

			if (!strchr(path, '$'))
				add_makefile(makefiles, path);
		}
		for (const char *at = line; !is_recipe && (at = strstr(at, "$(eval "));) {
			const char *start = at + strlen("$(eval ");

			at = outside_references(start, ")");
			add_statement(makefiles, trimmed(span_trimmed(start, at)), file, false);
		}
	}
}

static void find_file_variables(struct makefiles *makefiles)
{
	const struct statement *end = END_OF(makefiles->statements, makefiles->count);
	struct map over_files = {0};

	for (const struct statement *at = makefiles->statements; at != end; at++)
		if (at->kind == STATEMENT_RULE && strpbrk(at->right, "$/"))
			map_mark(&over_files, at->left);
	for (const struct statement *at = makefiles->statements; at != end; at++)
		if (at->target &&
		    (strpbrk(at->target, "$/%. ") || map_get(&over_files, at->target)))
			list_add(&makefiles->file_variables, at->left);
}

struct makefiles *makefiles_scan(const struct list *makefile_list)
{
	struct makefiles *makefiles = allocate(sizeof(*makefiles));
	struct list parts = {0};
	size_t listed = 0;

	/* Make's list does not mark a space in a name, so words are joined until they exist. */
	for (size_t i = 0; i < makefile_list->count; i++) {
		list_add(&parts, makefile_list->items[i]);

		const char *path = list_join(&parts, " ");
		if (ends_with(path, ".d") || (file_exists(path) && !is_folder(path))) {
			add_makefile(makefiles, path);
			parts.count = 0;
			listed++;
		}
	}
	/* More than kernels.mk itself was left out. */
	if (parts.count || listed != makefiles->paths.count + 1)
		add_statement(makefiles, "unread", 0, false);
	listed = makefiles->paths.count;
	for (size_t i = 0; i < makefiles->paths.count; i++) {
		/* Reading a pipe would take from Make, or wait for ever. */
		const char *path = makefiles->paths.items[i];
		bool is_pipe =
			starts_with_any(path, "/dev/ /proc/") && !starts_with(path, "/dev/shm/");
		char *text = is_pipe ? NULL : file_text(path);

		if (text)
			read_makefile_text(makefiles,
			                   text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), i);
		else if (i < listed)
			add_statement(makefiles, "unread", i, false);
	}
	find_file_variables(makefiles);
	return makefiles;
}

bool makefiles_may_export(const struct makefiles *makefiles, const char *name)
{
	return makefiles->exports_all || makefiles->exports_unknown ||
	       list_has(&makefiles->exported, name) ||
	       list_has(&makefiles->exported_for_targets, name);
}

/* A word that follows "$(" keeps its bracket, so that a variable's name and a word differ. */
static void index_used_words(struct makefiles *makefiles)
{
	struct buffer text = {0};

	for (size_t i = 0; i < makefiles->count; i++) {
		const struct statement *statement = &makefiles->statements[i];

		buffer_printf(&text, "%s %s\n",
		              statement->kind == STATEMENT_RULE || strchr(statement->left, '$')
		                      ? replaced(statement->left, ").", ") ")
		                      : "",
		              statement->right);
	}
	makefiles->text_used = replaced(replaced(buffer_text(&text), "${", "$("), "}", ")");

	struct list words =
		list_split(replaced(makefiles->text_used, "$(", " ("), BLANKS "$),:;\"'=");
	for (size_t i = 0; i < words.count; i++)
		map_mark(&makefiles->words_used, words.items[i]);
}

bool makefiles_use_word(struct makefiles *makefiles, const char *word)
{
	if (!makefiles->text_used)
		index_used_words(makefiles);
	return map_get(&makefiles->words_used, word);
}

bool makefiles_use_variable(struct makefiles *makefiles, const char *name, const char *suffix)
{
	if (makefiles_use_word(makefiles, name) ||
	    makefiles_use_word(makefiles, concat("(", name, NULL)))
		return true;
	/* As in $($(name).flags) and $($1.flags), or $(filter %.flags,$(.VARIABLES)). */
	for (const char *at = makefiles->text_used; *suffix && (at = strstr(at, suffix)); at++)
		if (at > makefiles->text_used + 1 &&
		    (at[-1] == ')' || at[-1] == '%' || at[-2] == '$'))
			return true;
	return false;
}

#define WORD_ENDS BLANKS "$(){},:;|\"'="

struct word_set {
	struct list words;
	struct map has;
};

static void word_set_add(struct word_set *set, const char *text)
{
	struct list words = list_split(text, WORD_ENDS);

	for (size_t i = 0; i < words.count; i++)
		if (map_mark(&set->has, words.items[i]))
			list_add(&set->words, words.items[i]);
}

static bool word_set_meets(const struct word_set *set, const char *text)
{
	struct list words = list_split(text, WORD_ENDS);

	for (size_t i = 0; i < words.count; i++) {
		const char *stem = strchr(words.items[i], '%');

		if (map_get(&set->has, words.items[i]))
			return true;
		for (size_t j = 0; stem && j < set->words.count; j++)
			if (ends_with(set->words.items[j], stem + 1))
				return true;
	}
	return false;
}

struct list makefiles_follow(const struct makefiles *makefiles, const struct list *words,
                             bool through_recipes)
{
	const struct statement *end = END_OF(makefiles->statements, makefiles->count);
	struct word_set set = {0};

	word_set_add(&set, list_join(words, " "));
	for (const struct statement *at = makefiles->statements; !set.words.count && at != end;
	     at++)
		if (at->kind == STATEMENT_RULE && *at->left != '.' && !strchr(at->left, '%'))
			word_set_add(&set, at->left);
	if (!words->count)
		word_set_add(&set, ".DEFAULT_GOAL kernels");
	for (size_t before = 0; before < set.words.count;) {
		bool met = false;

		before = set.words.count;
		for (const struct statement *at = makefiles->statements; at != end; at++) {
			if (at->kind == STATEMENT_CONDITIONAL)
				continue;
			met = at->kind == STATEMENT_RECIPE ? met && through_recipes
			                                   : word_set_meets(&set, at->left);
			if (met)
				word_set_add(&set, copy_span(at->right,
				                             strcspn(at->right,
				                                     through_recipes ? "" : ";")));
		}
	}
	return set.words;
}

static bool names_kernels_mk(const char *files)
{
	const char *file = take_make_word(&files);

	return !*files &&
	       (equal(path_base(file), "kernels.mk") || equal(file, "$(shell kmk path)"));
}

/* How far makefiles_only_build_kernels has come. */
struct dry_reading {
	struct map *targets;
	int conditionals;
	bool has_goal;      /* the goals are settled, by the command line or the first rule */
	bool below_include; /* where what is expanded could change a file after the plan is made */
	bool in_goal;       /* the last rule was that of all or kernels */
	bool expands_late, has_effects;
};

static bool rule_stays_idle(const struct statement *rule, struct dry_reading *reading)
{
	struct list targets = list_split(rule->left, BLANKS);

	reading->in_goal = false;
	if (rule->file || strpbrk(rule->left, "$%*?[\\&("))
		return false;
	if (equal(rule->left, ".PHONY"))
		return true;
	for (size_t i = 0; i < targets.count; i++) {
		bool is_goal = one_of(targets.items[i], "all kernels");

		if (*targets.items[i] == '.' ||
		    (is_goal && *rule->right && !equal(rule->right, "kernels")) ||
		    (!reading->has_goal && (!is_goal || reading->conditionals)))
			return false;
		reading->in_goal |= is_goal;
		reading->has_goal = true;
		map_mark(reading->targets, path_base(targets.items[i]));
	}
	return true;
}

static bool statement_stays_idle(const struct statement *statement, struct dry_reading *reading)
{
	const char *text = statement->text;

	if (statement->kind == STATEMENT_RECIPE)
		return !reading->in_goal;
	if (strstr(text, "eval") || strstr(text, "guile"))
		return false;
	if (statement->kind == STATEMENT_INCLUDE) {
		if (statement->file || reading->below_include)
			return false;
		reading->below_include = names_kernels_mk(statement->right);
		return true;
	}
	reading->has_effects |= strstr(text, "shell") || strstr(text, "(file") ||
	                        strstr(text, "{file") || strstr(text, "call");
	if (reading->below_include && !statement->file) {
		reading->expands_late |= strchr(text, '$') != NULL;
		if (strstr(text, "!="))
			return false;
	}
	if (statement->kind == STATEMENT_CONDITIONAL)
		reading->conditionals +=
			(*statement->left == 'i') - equal(statement->left, "endif");
	if (statement->kind == STATEMENT_ASSIGNMENT)
		return *statement->left != '.' && !strchr(statement->left, '$') &&
		       !starts_with(statement->left, "MAKE");
	if (statement->kind == STATEMENT_RULE)
		return rule_stays_idle(statement, reading);
	return statement->kind == STATEMENT_CONDITIONAL || statement->kind == STATEMENT_EXPORT;
}

bool makefiles_only_build_kernels(const struct makefiles *makefiles, const struct list *goals,
                                  struct map *targets)
{
	struct dry_reading reading = {.targets = targets, .has_goal = goals->count};

	for (size_t i = 0; i < goals->count; i++)
		if (!one_of(goals->items[i], "all kernels"))
			return false;
	for (size_t i = 0; i < makefiles->count; i++)
		if (!statement_stays_idle(&makefiles->statements[i], &reading))
			return false;
	/* Make remakes the makefiles before any goal. */
	for (size_t i = 0; i < makefiles->paths.count; i++)
		if (map_get(targets, path_base(makefiles->paths.items[i])))
			return false;
	return reading.below_include && !(reading.expands_late && reading.has_effects) &&
	       !map_get(targets, "kernels.mk");
}
