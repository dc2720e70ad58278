#include "steps/stages.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/selection.h"
#include "base/asset.h"
#include "base/glob.h"
#include "base/memory.h"
#include "steps/preprocessed.h"

ASSET(only_declarations, "only_declarations.cuh");
ASSET(only_definitions, "only_definitions.cuh");

/* A comment in the PTX of a kernel that is left out. Its id follows, and a bit for each word. */
#define LEFT_OUT_MARK "// kmk-left-out "
#define OWN_NAME "__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__)"

enum { WORD_BITS = 31 };

/* A walk from a kernel's `global` attribute to the brace that opens its body. */
struct kernel_search {
	bool in_kernel, has_parameters;
	int round, angle;     /* open brackets: ( [ { count as round */
	const char *name;     /* the last word in no brackets, before the parameters */
	bool after_attribute; /* the next ( opens no parameter list */
	int requirements;     /* each `requires` after the clause's own brings a pair of braces */
};

/* A constant expression: whether the kernel has all of the word's template arguments. */
static char *arguments_test(const struct only_word *word)
{
	struct buffer test = {0};

	buffer_add(&test, "(true");
	for (size_t i = 0; i < word->arguments.count; i++) {
		const char *argument = word->arguments.items[i], *value = strchr(argument, '=') + 1;

		buffer_add(&test, " && ::kmk_only_has(" OWN_NAME ", \"");
		for (const char *at = argument; *at; at++)
			buffer_printf(&test, "\\%03o", (unsigned char)*at);
		buffer_printf(&test, "\", %s)", strchr("-0123456789", *value) ? "true" : "false");
	}
	buffer_add(&test, ")");
	return test.data;
}

/* The statements for a kernel of that name, or NULL if it is wanted whatever its arguments. */
static char *kernel_guard(const char *name, const struct only *only, const struct list *also_keep,
                          struct list *matched)
{
	struct buffer guard = {0}, condition = {0}, bits = {0};
	bool wanted = false;

	buffer_add(&guard,
	           "typedef ::kmk_only_number<::kmk_only_id(" OWN_NAME ")> kmk_only_self;\n");
	for (size_t i = 0; i < only->count; i++) {
		const struct only_word *word = &only->items[i];

		if (!glob_matches(word->glob, name)) {
			buffer_printf(&bits, " | %s << %zu", arguments_test(word), i % WORD_BITS);
		} else if (!word->arguments.count) {
			list_add_new(matched, word->word);
			wanted = true;
		} else {
			buffer_printf(&guard,
			              "typedef ::kmk_only_word<%zu, %s> kmk_only_%zu; "
			              "kmk_only_%zu::note();\n",
			              i, arguments_test(word), i, i);
			buffer_printf(&condition, " && !kmk_only_%zu::matches", i);
		}
	}
	if (wanted)
		return NULL;
	for (size_t i = 0; i < also_keep->count; i++)
		buffer_printf(&condition, " && kmk_only_self::value != %s", also_keep->items[i]);
	/* The last statement is the first that cannot be reached, and so takes any warning of that.
	 */
	buffer_printf(&guard,
	              "if (true%s) { __asm__ __volatile__(\"" LEFT_OUT_MARK "%%0 %%1\" :: "
	              "\"n\"(kmk_only_self::value), \"n\"(::kmk_only_number<(0%s)>::value));\n"
	              "::kmk_only_leave(__PRETTY_FUNCTION__); return; } (void)0;\n",
	              buffer_text(&condition), buffer_text(&bits));
	return guard.data;
}

static void search_word(struct kernel_search *search, const char *start, const char *end)
{
	if (search->round || search->angle)
		return;

	const char *word = copy_span(start, (size_t)(end - start));
	if (search->has_parameters) {
		search->requirements += equal(word, "requires");
		return;
	}
	search->after_attribute =
		one_of(word, "__attribute__ __attribute decltype __decltype typeof "
	                     "__typeof__ alignas");
	if (!search->after_attribute)
		search->name = word;
}

/* Tells whether the sign opens the kernel's body. */
static bool search_sign(struct kernel_search *search, char sign)
{
	bool unnested = !search->round && !search->angle;

	if (sign == '{' && unnested && search->requirements > 1) {
		search->requirements--;
	} else if (sign == '{' && unnested) {
		search->in_kernel = false;
		return search->has_parameters && search->name;
	}
	if (sign == '(' && unnested && !search->after_attribute)
		search->has_parameters = true;
	if (sign == '(' || sign == '[' || sign == '{')
		search->round++;
	else if (sign == ')' || sign == ']' || sign == '}')
		search->round--;
	else if (!search->round && sign == '<')
		search->angle++;
	else if (!search->round && sign == '>' && search->angle)
		search->angle--;
	/* A declaration, or something that we misread: either way the kernel is compiled. */
	if (search->round < 0 || (!search->round && sign == ';'))
		search->in_kernel = false;
	return false;
}

/* Returns what follows the brace that opens the next kernel's body in this row, or NULL. */
HOT_LOOP static const char *next_kernel_body(struct kernel_search *search, const struct row *row,
                                             const char *at)
{
	static const char attribute[] = "__attribute__((global))";

	while (at < row->end) {
		const char *start = at;

		if (*at == '_' && starts_with(at, attribute)) {
			*search = (struct kernel_search){.in_kernel = true};
			at += strlen(attribute);
		} else if (is_name_character(*at)) {
			while (is_name_character(*at))
				at++;
			if (search->in_kernel)
				search_word(search, start, at);
		} else {
			at = row_skip(row, at);
			if (search->in_kernel && search_sign(search, *start))
				return at;
		}
	}
	return NULL;
}

/* Our lines pass for a system header's, and the rest of the row gets its own position back. */
static void insert_lines(struct buffer *to, const struct row *row, const char *lines)
{
	int size = (int)row->file_size;

	buffer_printf(to, "\n# %lu %.*s 3\n%s# %lu %.*s%s\n", row->line, size, row->file, lines,
	              row->line, size, row->file, row->in_system_header ? " 3" : "");
}

struct buffer partial_text(const struct buffer *text, const struct only *only,
                           const struct list *also_keep, struct list *matched)
{
	struct kernel_search search = {0};
	struct buffer changed = {0};
	struct row row = row_before(text);
	const char *copied = text->data;
	bool guarded = false;

	while (row_next(&row)) {
		if (row.is_marker || *row.start == '#')
			continue;
		if (!changed.size) {
			buffer_add_bytes(&changed, copied, (size_t)(row.start - copied));
			insert_lines(&changed, &row, only_declarations);
			copied = row.start;
		}
		for (const char *at = row.start; (at = next_kernel_body(&search, &row, at));) {
			const char *guard = kernel_guard(search.name, only, also_keep, matched);

			if (!guard)
				continue;
			buffer_add_bytes(&changed, copied, (size_t)(at - copied));
			insert_lines(&changed, &row, guard);
			copied = at;
			guarded = true;
		}
	}
	if (!guarded) {
		buffer_free(&changed);
		return changed;
	}
	buffer_add_bytes(&changed, copied, (size_t)(text->data + text->size - copied));
	insert_lines(&changed, &row, only_definitions);
	return changed;
}

/* `mark` is what follows LEFT_OUT_MARK in that kernel, or NULL if it was compiled. */
static void review_kernel(const char *symbol, const char *mark, const struct only *only,
                          struct list *also_keep, struct list *matched)
{
	char *rest = NULL;
	long id = mark ? strtol(mark, &rest, 10) : 0, bits = mark ? strtol(rest, NULL, 10) : 0;

	for (size_t i = 0; i < only->count; i++) {
		const struct only_word *word = &only->items[i];
		struct selection selection = {.globs = {(const char *[]){word->glob}, 1}};

		if ((mark ? !(bits >> i % WORD_BITS & 1) : word->arguments.count != 0) ||
		    !selection_has_kernel(&selection, symbol))
			continue;
		list_add_new(matched, word->word);
		if (mark)
			list_add_new(also_keep, format("%ld", id));
	}
}

bool partial_review(const struct buffer *ptx, const struct only *only, struct list *also_keep,
                    struct list *matched)
{
	static const char entry[] = ".entry ";
	size_t kept = also_keep->count;

	for (size_t i = 0; ptx->size && i < only->count; i++) {
		const char *symbol = format("kmk_only_matchedILi%zuE", i);

		if (memmem(ptx->data, ptx->size, symbol, strlen(symbol)))
			list_add_new(matched, only->items[i].word);
	}
	for (const char *at = ptx->size ? strstr(ptx->data, entry) : NULL, *next; at; at = next) {
		at += strlen(entry);
		next = strstr(at, entry);

		const char *mark = memmem(at, next ? (size_t)(next - at) : strlen(at),
		                          LEFT_OUT_MARK, strlen(LEFT_OUT_MARK));
		review_kernel(copy_span(at, strcspn(at, "(" BLANKS)),
		              mark ? mark + strlen(LEFT_OUT_MARK) : NULL, only, also_keep, matched);
	}
	return also_keep->count > kept;
}
