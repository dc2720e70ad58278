#include "steps/partial.h"

#include <string.h>

#include "base/glob.h"
#include "base/memory.h"
#include "steps/preprocessed.h"

/*
 * Only the compiler knows a template's arguments. It spells them in __PRETTY_FUNCTION__, as in
 * "void k(T *) [with T = float; unsigned int N = 4U]", where kmk_only_has looks for one, apart from
 * spaces and a number's suffix; for clang, commas part the arguments. It halves the text to stay
 * within C++11's depth of recursion. A word that matches instantiates kmk_only_matched, which
 * leaves its number in the PTX.
 */
#define ARGUMENT_MATCHER                                                                           \
	"__attribute__((device)) constexpr bool kmk_only_ends(const char *s, bool number) {\n"     \
	"return *s == ';' || *s == ',' || *s == ']' ||\n"                                          \
	"(number && (*s == 'U' || *s == 'L') && kmk_only_ends(s + 1, number)); }\n"                \
	"__attribute__((device)) constexpr bool kmk_only_is(const char *s, const char *p, bool "   \
	"n) {\n"                                                                                   \
	"return *s == ' ' ? kmk_only_is(s + 1, p, n) : !*p ? kmk_only_ends(s, n) :\n"              \
	"*s == *p && kmk_only_is(s + 1, p + 1, n); }\n"                                            \
	"__attribute__((device)) constexpr bool\n"                                                 \
	"kmk_only_has(const char *s, unsigned long size, const char *p, bool n) {\n"               \
	"return size == 1 ? *s == ' ' && kmk_only_is(s, p, n) :\n"                                 \
	"kmk_only_has(s, size / 2, p, n) || kmk_only_has(s + size / 2, size - size / 2, p, n); "   \
	"}\n"                                                                                      \
	"template <int W> __attribute__((device, used)) void kmk_only_matched() {}\n"              \
	"template <int W, bool M> struct kmk_only_word { enum { matches = 0 };\n"                  \
	"static __attribute__((device, always_inline)) void note() {} };\n"                        \
	"template <int W> struct kmk_only_word<W, true> { enum { matches = 1 };\n"                 \
	"static __attribute__((device, always_inline)) void note() { (void)&kmk_only_matched<W>; " \
	"} };\n"

/* One thread speaks, and the others leave, since a trap of theirs would cut it short. */
#define LEAVE_KERNEL                                                                               \
	"{ if (!(::threadIdx.x | ::threadIdx.y | ::threadIdx.z | ::blockIdx.x | ::blockIdx.y |\n"  \
	"::blockIdx.z)) { ::printf(\"kernels.mk: KERNELS_ONLY left out %s\\n\", "                  \
	"__PRETTY_FUNCTION__);\n"                                                                  \
	"::__trap(); } return; }\n"

/* A walk from a kernel's `global` attribute to the brace that opens its body. */
struct kernel_search {
	bool in_kernel, has_parameters;
	int round, angle;     /* open brackets: ( [ { count as round */
	const char *name;     /* the last word outside all brackets, before the parameters */
	bool after_attribute; /* the next ( opens no parameter list */
};

static void add_argument_test(struct buffer *to, const char *argument)
{
	const char *value = strchr(argument, '=') + 1;

	buffer_add(to, " && ::kmk_only_has(__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__), \"");
	for (const char *at = argument; *at; at++)
		buffer_printf(to, "\\%03o", (unsigned char)*at);
	buffer_printf(to, "\", %s)", strchr("-0123456789", *value) ? "true" : "false");
}

/* The statements for a kernel of that name, or NULL if it is wanted whatever its arguments. */
static char *kernel_guard(const char *name, const struct only *only, struct list *matched)
{
	struct buffer guard = {0}, condition = {0};
	bool wanted = false;

	for (size_t i = 0; i < only->count; i++) {
		const struct only_word *choice = &only->items[i];

		if (!glob_matches(choice->glob, name))
			continue;
		if (!choice->arguments.count) {
			list_add_new(matched, choice->word);
			wanted = true;
			continue;
		}
		buffer_printf(&guard, "typedef ::kmk_only_word<%zu, true", i);
		for (size_t j = 0; j < choice->arguments.count; j++)
			add_argument_test(&guard, choice->arguments.items[j]);
		buffer_printf(&guard, "> kmk_only_%zu; kmk_only_%zu::note();\n", i, i);
		buffer_printf(&condition, " && !kmk_only_%zu::matches", i);
	}
	if (!wanted)
		buffer_printf(&guard, "if (true%s) %s", buffer_text(&condition), LEAVE_KERNEL);
	return guard.data;
}

static void search_word(struct kernel_search *search, const char *start, const char *end)
{
	if (search->round || search->angle || search->has_parameters)
		return;

	const char *word = copy_span(start, (size_t)(end - start));
	search->after_attribute =
		one_of(word, "__attribute__ __attribute decltype __decltype typeof "
	                     "__typeof__ alignas");
	if (!search->after_attribute)
		search->name = word;
}

/* Tells whether the sign opens the kernel's body. */
static bool search_sign(struct kernel_search *search, char sign)
{
	bool outside = !search->round && !search->angle;

	if (sign == '{' && outside) {
		search->in_kernel = false;
		return search->has_parameters && search->name;
	}
	if (sign == '(' && outside && !search->after_attribute)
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

struct buffer partial_text(const struct buffer *text, const struct only *only, struct list *matched)
{
	struct kernel_search search = {0};
	struct buffer changed = {0};
	const char *copied = text->data;
	bool has_arguments = false, first = true, guarded = false;

	for (size_t i = 0; i < only->count; i++)
		has_arguments = has_arguments || only->items[i].arguments.count;
	for (struct row row = row_before(text); row_next(&row);) {
		if (row.is_marker || *row.start == '#')
			continue;
		if (first && has_arguments) {
			buffer_add_bytes(&changed, copied, (size_t)(row.start - copied));
			insert_lines(&changed, &row, ARGUMENT_MATCHER);
			copied = row.start;
		}
		first = false;
		for (const char *at = row.start; (at = next_kernel_body(&search, &row, at));) {
			const char *guard = kernel_guard(search.name, only, matched);

			if (!guard)
				continue;
			buffer_add_bytes(&changed, copied, (size_t)(at - copied));
			insert_lines(&changed, &row, guard);
			copied = at;
			guarded = true;
		}
	}
	if (guarded)
		buffer_add_bytes(&changed, copied, (size_t)(text->data + text->size - copied));
	else
		buffer_free(&changed);
	return changed;
}

void partial_matches(const struct buffer *ptx, const struct only *only, struct list *matched)
{
	for (size_t i = 0; ptx->size && i < only->count; i++) {
		const char *symbol = format("kmk_only_matchedILi%zuE", i);

		if (memmem(ptx->data, ptx->size, symbol, strlen(symbol)))
			list_add_new(matched, only->items[i].word);
	}
}
