#include "analysis/exports.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define SYMBOL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_cxx_name(const char *word)
{
	return strstr(word, "::") && word[strspn(word, ":")];
}

/* Whether the word is one symbol's name as it stands. */
static bool export_is_exact(const char *word)
{
	return !is_cxx_name(word) && !strpbrk(word, "*?");
}

const char *export_problem(const char *word)
{
	if (is_cxx_name(word)) {
		const char *plain = replaced(word, "::", "_"),
			   *rest = plain + strspn(plain, SYMBOL_LETTERS);

		return (*rest && !equal(rest, "*")) || ends_with(word, "::")
		               ? "write a C++ name without parameters or template arguments, as "
		                 "ns::f, and a * only at its end"
		               : NULL;
	}
	if (export_is_exact(word) ? strpbrk(word, "\"\\(") != NULL
	                          : word[strspn(word, SYMBOL_LETTERS "*?.$")])
		return "write a symbol, a glob such as api_*, or a C++ name such as ns::f";
	return NULL;
}

/*
 * A mangled name spells each part of a C++ name after its length, so the start of the symbol tells
 * exactly whose it is: _ZN3fit3run… is an overload or instance of fit::run, or one of its members.
 */
static struct list mangled_globs(const char *word)
{
	static const char *const kinds[] = {
		"_Z",         /* a function or a variable */
		"_ZZ",        /* a static variable in an inline function */
		"_ZGV",       /* what guards the first use of a variable */
		"_ZGVZ",      /* or of such a static one */
		"_ZT[VTISH]", /* a class's tables, and what sets up a thread_local variable */
		"_ZT[chv]*_", /* a thunk, after the offsets by which it adjusts `this` */
	};
	/* A member function may be volatile, const, and for & or &&, in that order. */
	static const char *const nestings[] = {"N", "N[VKRO]", "N[VK][KRO]", "NVK[RO]", ""};
	struct list parts = list_split(word, ":"), lengths = {0}, globs = {0};
	const char *last = parts.items[--parts.count], *scope = "";

	for (size_t i = 0; i < parts.count; i++)
		scope = format("%s%zu%s", scope, strlen(parts.items[i]), parts.items[i]);
	if (equal(last, "*")) {
		list_add(&lengths, *scope ? "" : "[0-9]");
	} else if (ends_with(last, "*")) {
		list_add_all(&lengths, "[0-9]", "[0-9][0-9]", NULL);
	} else {
		list_add(&lengths, format("%zu", strlen(last)));
		last = concat(last, "*", NULL);
	}
	for (size_t i = 0; i < lengths.count; i++)
		for (size_t j = 0; j < COUNT_OF(kinds); j++)
			for (size_t k = 0; k < COUNT_OF(nestings); k++)
				if (*nestings[k] || !*scope)
					list_add(&globs, concat(kinds[j], nestings[k], scope,
					                        lengths.items[i], last, NULL));
	return globs;
}

static struct list export_globs(const char *word)
{
	struct list globs = {0};

	if (is_cxx_name(word))
		return mangled_globs(word);
	list_add(&globs, word);
	return globs;
}

static bool globs_hold(const struct list *globs, const char *symbol)
{
	for (size_t i = 0; i < globs->count; i++)
		if (fnmatch(globs->items[i], symbol, 0) == 0)
			return true;
	return false;
}

bool exports_hold(const struct list *words, const char *symbol)
{
	for (size_t i = 0; i < words->count; i++) {
		struct list globs = export_globs(words->items[i]);

		if (globs_hold(&globs, symbol))
			return true;
	}
	return false;
}

char *exports_version_script(const struct list *words)
{
	struct buffer script = {0};

	buffer_add(&script, "{ global:");
	for (size_t i = 0; i < words->count; i++) {
		struct list globs = export_globs(words->items[i]);

		if (export_is_exact(words->items[i]))
			buffer_printf(&script, " \"%s\";", words->items[i]);
		else
			buffer_printf(&script, " %s;", list_join(&globs, "; "));
	}
	buffer_add(&script, " local: *; };\n");
	return script.data;
}

void export_check(const struct host_symbols *symbols, const char *word, struct verdict *verdict)
{
	struct list globs = export_globs(word);
	const char *hidden = NULL;

	if (export_is_exact(word)) {
		names_check_symbol(symbols, word, verdict);
		return;
	}
	for (size_t i = 0; i < symbols->count; i++) {
		if (!globs_hold(&globs, symbols->items[i].name))
			continue;
		if (!symbols->items[i].hidden)
			return;
		hidden = symbols->items[i].name;
	}
	if (hidden)
		names_check_symbol(symbols, hidden, verdict);
	else
		list_add(&verdict->failures,
		         format("no exported symbol is %s; define one, or correct the name%s", word,
		                is_cxx_name(word)
		                        ? ""
		                        : format(" (::%s stands for C++ functions)", word)));
}
