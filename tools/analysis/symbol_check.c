#include "analysis/symbol_check.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/dynamic.h"
#include "base/memory.h"
#include "base/text.h"

static void names_add_symbol(const struct host_symbol *symbol, void *context)
{
	struct host_symbols *symbols = context;

	symbols->items = grow(symbols->items, symbols->count, sizeof(*symbol));
	symbols->items[symbols->count++] = *symbol;
}

const char *names_read_symbols(const struct input *input, struct host_symbols *symbols)
{
	*symbols = (struct host_symbols){0};
	return container_symbols(input_bytes(input), names_add_symbol, symbols);
}

/* A mangled name spells each identifier after its length, so this needs no demangler. */
static bool names_is_mangling_of(const char *symbol, const char *name)
{
	const char *scope = strrchr(name, ':'), *last = scope ? scope + 1 : name;

	if (!strstr(symbol, "_Z") || !strstr(symbol, last))
		return false;
	char *spelled = format("%zu%s", strlen(last), last), *plain = demangle(symbol);
	bool found = strstr(symbol, spelled);
	/* It must be the function's own name: not a parameter's type, or nvcc's launch stub. */
	if (found && plain) {
		const char *at = strstr(plain, last);

		while (at &&
		       !((at == plain || strchr(" :", at[-1])) && strchr("(<", at[strlen(last)])))
			at = *at ? strstr(at + 1, last) : NULL;
		found = at;
	}
	free(spelled);
	free(plain);
	return found;
}

/* What to say after "it is missing". */
static char *names_advice(const struct list *present, const char *name)
{
	const char *near = list_nearest(present, name);

	for (size_t i = 0; i < present->count; i++) {
		const char *symbol = present->items[i];

		if (!names_is_mangling_of(symbol, name))
			continue;
		bool is_template = strstr(demangled(symbol), ">(");
		return format(", but there is %s, the C++ name of %s; %s, or ask for that name",
		              symbol, demangled(symbol),
		              is_template ? "call the template's code from an extern \"C\" function"
		                          : "declare it extern \"C\"");
	}
	for (size_t i = 0; i < present->count && !near; i++)
		if (starts_with(present->items[i], name) || ends_with(present->items[i], name))
			near = present->items[i];
	if (near)
		return format("; the nearest name is %s, and names must match exactly", near);
	return copy_text("; define it, or correct the name");
}

bool names_check_symbol(const struct host_symbols *symbols, const char *name,
                        struct verdict *verdict)
{
	struct list present = {0};
	bool hidden = false;

	for (size_t i = 0; i < symbols->count; i++) {
		if (!equal(symbols->items[i].name, name))
			continue;
		if (!symbols->items[i].hidden)
			return true;
		hidden = true;
	}
	for (size_t i = 0; i < symbols->count; i++)
		list_add(&present, symbols->items[i].name);
	if (hidden)
		list_add(&verdict->failures, format("the symbol %s is hidden; give it "
		                                    "__attribute__((visibility(\"default\")))",
		                                    name));
	else
		list_add(&verdict->failures, format("the symbol %s is not exported%s", name,
		                                    names_advice(&present, name)));
	free(present.items);
	return false;
}

static bool names_has_kernel(const struct image *image, const char *name)
{
	for (size_t i = 0; i < image->kernel_count; i++)
		if (equal(image->kernels[i].name, name))
			return true;
	return false;
}

static bool names_container_has_arch(const struct input *input, size_t container, struct arch arch)
{
	for (size_t i = 0; i < input->count; i++)
		if (input->images[i].container == container &&
		    arch_compare(image_arch(&input->images[i]), arch) == 0)
			return true;
	return false;
}

/* In a library with one source built for sm_90a, the others' sm_90 serves the same GPU. */
static bool names_held_for(const struct input *input, const char *name, struct arch arch)
{
	for (size_t i = 0; i < input->count; i++) {
		const struct image *image = &input->images[i];

		if (image->sm == arch.number && names_has_kernel(image, name) &&
		    (image->suffix == arch.suffix ||
		     !names_container_has_arch(input, image->container, arch)))
			return true;
	}
	return false;
}

bool names_check_kernel(const struct input *input, const char *name, struct verdict *verdict)
{
	struct archs held = {0}, lacking = {0};
	struct list present = {0};

	for (size_t i = 0; i < input->count; i++)
		if (input->images[i].kind <= IMAGE_PTX)
			archs_add(&held, image_arch(&input->images[i]));
	for (size_t i = 0; i < held.count; i++)
		if (!names_held_for(input, name, held.items[i]))
			archs_add(&lacking, held.items[i]);
	if (held.count && !lacking.count)
		return true;

	struct list archs = archs_names(&lacking);
	if (lacking.count < held.count) {
		list_add(&verdict->failures, format("the kernel %s is missing for %s, and there "
		                                    "for other archs; look for "
		                                    "a test of __CUDA_ARCH__ around it, or a "
		                                    "source with archs of its own",
		                                    name, list_join(&archs, ", ")));
		return false;
	}
	if (input->count && !held.count) {
		list_add(&verdict->unchecked,
		         format("the kernel %s cannot be looked for: LTO code is unreadable until "
		                "it is linked",
		                name));
		return false;
	}
	for (size_t i = 0; i < input->count; i++)
		for (size_t k = 0; k < input->images[i].kernel_count; k++)
			list_add(&present, input->images[i].kernels[k].name);
	list_sort(&present);
	list_add(&verdict->failures,
	         format("there is no kernel %s%s", name, names_advice(&present, name)));
	free(present.items);
	return false;
}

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
