#include "graph/declaration.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"

static void declare(struct plan *plan, const char *subject, bool is_source, enum job_kind kind)
{
	struct declaration *declaration = map_get(&plan->by_subject, subject);

	if (!declaration) {
		declaration = allocate(sizeof(*declaration));
		declaration->subject = subject;
		declaration->is_source = is_source;
		map_put(&plan->by_subject, subject, declaration);
		plan->declarations =
			grow(plan->declarations, plan->declaration_count, sizeof(declaration));
		plan->declarations[plan->declaration_count++] = declaration;
	}
	for (size_t other = 0; other < JOB_KIND_COUNT; other++)
		if (declaration->forms[other] &&
		    plan->rules[other]->program != plan->rules[kind]->program)
			notice(&plan->notices.errors,
			       "%s is in both %s and %s, and its settings can describe only one; "
			       "rename one of them",
			       subject, plan->rules[other]->variable, plan->rules[kind]->variable);
	declaration->forms[kind] = true;
	declaration->is_library |= plan->rules[kind]->library;
}

/* Among programs, a word is either a name or it stands for sources. */
static bool stands_for_sources(const struct request *request, const struct rule *rule,
                               const char *word)
{
	return rule->program && (is_cuda_source(word) || is_host_source(word) || is_glob(word) ||
	                         (*path_extension(word) &&
	                          !request_variable(request, concat(word, ".sources", NULL))));
}

/* Declares the names in a kind's list, and returns its other words. */
static struct list declare_names(struct plan *plan, enum job_kind kind)
{
	const struct rule *rule = plan->rules[kind];
	struct list words = declared_words(plan->config.request, rule->variable, &plan->notices),
		    others = {0};
	struct map dropped = {0};

	for (size_t i = 0; i < words.count; i++)
		if (*words.items[i] == '!')
			map_mark(&dropped, words.items[i] + 1);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i] + (*words.items[i] == '!');

		if (stands_for_sources(plan->config.request, rule, word) ||
		    (word != words.items[i] && rule->program && is_folder(word)))
			list_add(&others, words.items[i]);
		else if (!map_get(&dropped, word))
			declare(plan, word, false, kind);
	}
	return others;
}

static void declare_focused(struct plan *plan)
{
	for (size_t i = 0; i < plan->focus->binary_count; i++) {
		const struct focused *focused = &plan->focus->binaries[i];

		for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++)
			if (plan->rules[kind]->binary &&
			    list_has(&focused->lists, plan->rules[kind]->variable))
				declare(plan, focused->name,
				        stands_for_sources(plan->config.request, plan->rules[kind],
				                           focused->name),
				        (enum job_kind)kind);
	}
}

static int declaration_rank(const struct declaration *declaration)
{
	return declaration->is_library                                            ? 0
	       : declaration->forms[JOB_TEST] && !declaration->forms[JOB_PROGRAM] ? 2
	                                                                          : 1;
}

int declaration_compare(const struct declaration *a, const struct declaration *b)
{
	int order = declaration_rank(a) - declaration_rank(b);

	return order ? order : strcmp(a->subject, b->subject);
}

static int declaration_order(const void *a, const void *b)
{
	return declaration_compare(*(struct declaration *const *)a,
	                           *(struct declaration *const *)b);
}

void declarations_load(struct plan *plan)
{
	struct list globs[JOB_KIND_COUNT] = {0}, names = {0};

	for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++)
		if (plan->rules[kind]->binary && (!plan->focus || plan->rules[kind]->library))
			globs[kind] = declare_names(plan, (enum job_kind)kind);
	if (plan->focus)
		declare_focused(plan);
	for (size_t i = 0; i < plan->declaration_count; i++)
		if (!plan->declarations[i]->is_source)
			list_add(&names, plan->declarations[i]->subject);
	settings_load(plan->config.request, &plan->settings, &names, &plan->notices);
	plan->sources = sources_begin(&plan->config, &plan->settings);
	for (size_t kind = 0; kind < JOB_KIND_COUNT; kind++) {
		struct list sources =
			sources_expand(&plan->sources, plan->rules[kind]->variable, &globs[kind]);

		for (size_t i = 0; i < sources.count; i++)
			declare(plan, sources.items[i], true, (enum job_kind)kind);
	}
	if (plan->declaration_count && !plan->focus)
		qsort(plan->declarations, plan->declaration_count, sizeof(*plan->declarations),
		      declaration_order);
}

static const char *nearest_source_list(const struct request *request, const char *wanted)
{
	struct list names = list_split(request->make.names ? request->make.names : "", BLANKS);
	struct list lists = {0};

	for (size_t i = 0; i < names.count; i++)
		if (ends_with(names.items[i], ".sources"))
			list_add(&lists, names.items[i]);
	return list_nearest(&lists, wanted);
}

static void report_no_sources(struct plan *plan, const struct declaration *declaration)
{
	const char *wanted = concat(declaration->subject, ".sources", NULL);
	const char *near = notices_are_full(&plan->notices.errors)
	                           ? NULL
	                           : nearest_source_list(plan->config.request, wanted);
	bool program = declaration->forms[JOB_PROGRAM] || declaration->forms[JOB_TEST];

	notice(&plan->notices.errors, "the %s %s has no sources; set %s before the include%s%s",
	       program ? "program" : "library", declaration->subject, wanted,
	       near && !equal(near, wanted) ? format(" (there is a %s)", near) : "",
	       program ? format(", or list a source such as %s.cu in its place",
	                        declaration->subject)
	               : "");
}

static bool declaration_has_good_name(struct plan *plan, const struct declaration *declaration)
{
	const char *name = declaration->subject;

	if (declaration->is_source ||
	    (make_can_hold(name, false) && !strchr(name, '/') && *name != '.' &&
	     (declaration->forms[JOB_MODULE] || !one_of(path_extension(name), ".so .a .cu"))))
		return true;
	if (declaration->forms[JOB_PROGRAM] || declaration->forms[JOB_TEST])
		notice(&plan->notices.errors,
		       "'%s' is neither a program's name nor a source; list .cu, .c or .cpp files, "
		       "or declare NAME and list its files in NAME.sources",
		       name);
	else
		notice(&plan->notices.errors,
		       "'%s' is not a library's name; for libNAME.so or libNAME.a, declare NAME "
		       "and list its files in NAME.sources",
		       name);
	return false;
}

bool declaration_read(struct plan *plan, struct declaration *declaration)
{
	const char *subject = declaration->subject;
	struct layers *layers = &declaration->layers;

	if (declaration->binaries)
		return true;
	if (!declaration_has_good_name(plan, declaration))
		return false;
	*layers = declaration->is_source ? settings_for(&plan->settings, subject, NULL)
	                                 : settings_for(&plan->settings, NULL, subject);
	layers_allow_binary_keys(layers);
	if (!declaration->is_source && !setting_for(layers, KEY_SOURCES))
		report_no_sources(plan, declaration);
	declaration->variants = setting_variants(layers);
	declaration->binaries =
		allocate(variants_count(declaration->variants) * sizeof(*declaration->binaries));
	return true;
}
