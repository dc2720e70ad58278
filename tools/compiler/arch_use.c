#include "compiler/arch_use.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "compiler/includes.h"

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* 1 for a quote that does not close on its line. */
static size_t literal_size(const char *at)
{
	size_t size = 1;

	while (at[size] && at[size] != '\n' && at[size] != *at)
		size += 1 + (at[size] == '\\' && at[size + 1]);
	return at[size] == *at && (*at == '"' || size <= 3) ? size + 1 : 1;
}

static struct list tokens_of_line(const char *at, bool join_literals)
{
	struct list tokens = {0};

	for (at += strspn(at, " \t"); *at && *at != '\n'; at += strspn(at, " \t")) {
		size_t size = 1;

		if (is_name_char(*at))
			while (is_name_char(at[size]))
				size++;
		else if (join_literals && (*at == '"' || *at == '\''))
			size = literal_size(at);
		else if (strchr("<>=!&|#", *at) && (at[1] == '=' || at[1] == *at))
			size = 2;
		list_add(&tokens, copy_span(at, size));
		at += size;
	}
	return tokens;
}

static const char *token_at(const struct list *tokens, size_t i)
{
	return i < tokens->count ? tokens->items[i] : "end";
}

static void mark_step(struct arch_use *use, long number)
{
	if (number >= 0 && number < ARCH_NUMBERS)
		use->step[number] = true;
}

/* A macro around the test could take it apart. */
static bool inside_macro_call(const struct list *tokens, size_t at)
{
	for (int depth = 0; at > 2;) {
		const char *token = tokens->items[--at], *before = tokens->items[at - 1];

		depth += equal(token, ")");
		if (equal(token, "(") && depth)
			depth--;
		else if (equal(token, "(") && at > 2 && is_name_char(*before))
			return true;
	}
	return false;
}

/* Accepts "#if ... __CUDA_ARCH__ OP NUMBER ..." where nothing binds tighter on either side. */
static bool take_comparison(struct arch_use *use, const struct list *tokens, size_t at)
{
	const char *relation = token_at(tokens, at + 1), *digits = token_at(tokens, at + 2);
	char *rest;
	long bound = strtol(digits, &rest, 0);

	if (at < 2 || !equal(tokens->items[0], "#") || !one_of(tokens->items[1], "if elif") ||
	    !one_of(tokens->items[at - 1], "if elif ( && ||") ||
	    !one_of(relation, "< <= > >= == !=") || rest == digits || rest[strspn(rest, "uUlL")] ||
	    !one_of(token_at(tokens, at + 3), "end ) && ||") || bound > 100000 ||
	    inside_macro_call(tokens, at))
		return false;
	if (!one_of(relation, "> <="))
		mark_step(use, (bound + 9) / 10);
	if (!one_of(relation, ">= <"))
		mark_step(use, bound / 10 + 1);
	return true;
}

static bool only_asks_if_defined(const struct list *tokens, size_t at)
{
	const char *before = token_at(tokens, at - 1);

	return one_of(before, "defined ifdef ifndef elifdef elifndef") ||
	       (equal(before, "(") && equal(token_at(tokens, at - 2), "defined"));
}

/* The conditions of NV_IF_TARGET, from <nv/target>, are comparisons by another name. */
static bool take_target_query(struct arch_use *use, const char *name)
{
	const char *exactly = after_prefix(name, "NV_IS_EXACTLY_SM_");
	const char *digits = exactly ? exactly : after_prefix(name, "NV_PROVIDES_SM_");

	if (starts_with(name, "NV_HAS_FEATURE_SM_"))
		return true;
	if (!digits || !isdigit((unsigned char)*digits))
		return false;
	long number = strtol(digits, NULL, 10);
	mark_step(use, number);
	if (exactly && number < ARCH_NUMBERS)
		mark_step(use, number + 1);
	return true;
}

/* A piece such as __CUDA_ or ARCH__ beside ## could be pasted into one of the names. */
static bool may_paste_into_name(const struct list *tokens, size_t at)
{
	const char *name = tokens->items[at];

	return strlen(name) >= 3 &&
	       strstr("__CUDA_ARCH__ __CUDA_ARCH_LIST__ NV_PROVIDES_SM_ NV_IS_EXACTLY_SM_", name) &&
	       (equal(token_at(tokens, at - 1), "##") || equal(token_at(tokens, at + 1), "##") ||
	        (one_of(token_at(tokens, at - 1), "( ,") && strstr(name, "_")));
}

static void scan_line(struct arch_use *use, const char *line, bool join_literals)
{
	struct list tokens = tokens_of_line(line, join_literals);

	for (size_t i = 0; i < tokens.count; i++) {
		const char *name = tokens.items[i];

		if (!is_name_char(*name) ||
		    (only_asks_if_defined(&tokens, i) && starts_with(name, "__CUDA_ARCH")))
			continue;
		if (equal(name, "__CUDA_ARCH__"))
			use->opaque |= !take_comparison(use, &tokens, i);
		else if (equal(name, "__CUDA_ARCH_LIST__") || strstr(name, "NV_TARGET_MINIMUM"))
			use->opaque = use->lists = true;
		else if (strstr(name, "NV_") && strstr(name, "_SM_"))
			use->opaque |= !take_target_query(use, name);
		else if (strstr(name, "_NV_TARGET_VAL") || equal(name, "__nvvm_reflect") ||
		         may_paste_into_name(&tokens, i))
			use->opaque = true;
	}
}

void arch_use_scan(struct arch_use *use, const char *code)
{
	static const char *const clues[] = {"CUDA_ARCH", "ARCH__", "_SM_", "NV_TARGET_",
	                                    "__nvvm_reflect"};
	/* After a raw string, a line may begin inside it, so quotes prove nothing. */
	bool join_literals = !strstr(code, "R\"(");

	for (size_t i = 0; i < COUNT_OF(clues); i++) {
		for (const char *at = code; (at = strstr(at, clues[i])); at += strcspn(at, "\n")) {
			while (at > code && at[-1] != '\n')
				at--;
			scan_line(use, at, join_literals);
		}
	}
}

void arch_use_of_files(struct arch_use *use, const struct list *files)
{
	static struct map known;

	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->items[i];
		struct arch_use *own = map_get(&known, path);

		/* It only defines the macros whose uses take_target_query counts. */
		if (ends_with(path, "/nv/detail/__target_macros"))
			continue;
		if (!own) {
			own = allocate(sizeof(*own));
			arch_use_scan(own, code_of(path));
			map_put(&known, path, own);
		}
		use->opaque |= own->opaque;
		use->lists |= own->lists;
		for (size_t n = 0; n < ARCH_NUMBERS; n++)
			use->step[n] |= own->step[n];
	}
}

bool arch_use_separates(const struct arch_use *use, int low, int high)
{
	for (int n = low + 1; n <= high; n++)
		if (use->opaque || n >= ARCH_NUMBERS || use->step[n])
			return true;
	return false;
}
