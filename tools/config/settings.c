#include "config/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "config/request.h"

bool is_cuda_source(const char *path)
{
	return one_of(path_extension(path), ".cu .CU");
}

bool is_host_source(const char *path)
{
	return one_of(path_extension(path), ".c .cc .cpp .cxx");
}

static struct subject *subject_named(struct settings *settings, const char *name, bool binary)
{
	struct map *names = binary ? &settings->binaries : &settings->by_name;
	struct subject *subject = map_get(names, name);
	const char *percent = binary ? NULL : strchr(name, '%');

	if (subject)
		return subject;
	subject = allocate(sizeof(*subject));
	subject->name = name;
	subject->named_binary = subject->matched = binary;
	map_put(names, name, subject);
	settings->all = grow(settings->all, settings->count, sizeof(subject));
	settings->all[settings->count++] = subject;
	if (percent) {
		const char *slash = memrchr(name, '/', (size_t)(percent - name));
		const char *folders = copy_span(name, slash ? (size_t)(slash + 1 - name) : 0);

		subject->next_pattern = map_get(&settings->patterns, folders);
		map_put(&settings->patterns, folders, subject);
	}
	return subject;
}

static const char *setting_parse(struct setting *setting, enum key_type type)
{
	bool on;

	switch (type) {
	case AS_NAMES:
		setting->words = list_split(setting->value, BLANKS ",;");
		return NULL;
	case AS_WORDS:
		return words_split(setting->value, &setting->words)
		               ? NULL
		               : "has a quote that is never closed; close it";
	case AS_FLAGS:
		setting->flags = allocate(sizeof(*setting->flags));
		return flags_parse(setting->value, setting->flags);
	case AS_STANDARD:
		setting->flags = allocate(sizeof(*setting->flags));
		return flags_set_standard(setting->flags, setting->value);
	case AS_VARIANTS:
		setting->variants = allocate(sizeof(*setting->variants));
		return variants_parse(setting->value, setting->variants);
	case AS_RDC:
		if (equal(lowered(setting->value), "open"))
			setting->number = RDC_OPEN;
		else if (parse_switch(setting->value, &on))
			setting->number = on ? RDC_ON : RDC_OFF;
		else
			return format("is '%s'; write 1, 0 or open", setting->value);
		return NULL;
	case AS_SWITCH:
		if (!parse_switch(setting->value, &on))
			return format("is '%s'; write 1 or 0", setting->value);
		setting->number = on;
		return NULL;
	case AS_SIZE:
		break;
	}
	return parse_size(setting->value, &setting->number)
	               ? NULL
	               : format("is '%s'; write a whole number, such as 64 or 48K", setting->value);
}

static void subject_take(struct subject *subject, const struct variable *variable,
                         struct list *errors)
{
	const char *name = lowered(path_extension(variable->name) + 1);
	enum key key = key_named(name);

	if (key == KEY_COUNT) {
		subject->unknown = variable->name;
		return;
	}
	subject->variable = variable->name;
	if (subject->named_binary && key_names[key].scope == ON_SOURCE) {
		notice(errors,
		       "%s: .%s is a key of a source or pattern, not of a library; set it on one "
		       "of the sources",
		       variable->name, name);
		return;
	}
	if (!subject->named_binary && key_names[key].scope == ON_BINARY)
		subject->binary_key = variable->name;
	if (!*variable->value && key_names[key].type != AS_SWITCH)
		return;

	struct setting *setting = allocate(sizeof(*setting));
	const struct setting *twin = subject->settings[key];
	*setting = (struct setting){.variable = variable->name, .value = variable->value};
	const char *problem = setting_parse(setting, key_names[key].type);
	if (problem)
		notice(errors, "%s %s", variable->name, problem);
	else if (twin && !equal(twin->value, setting->value))
		notice(errors, "%s and %s name the same file, and their values differ; keep one",
		       twin->variable, setting->variable);
	else
		subject->settings[key] = setting;
}

/* A recipe needs few of the settings, so none is parsed before it is needed. */
static void subject_read(struct subject *subject, struct list *errors)
{
	for (size_t i = 0; i < subject->unread_count; i++)
		subject_take(subject, subject->unread[i], errors);
	subject->unread_count = 0;
}

void settings_load(const struct request *request, struct settings *settings,
                   const struct list *binaries, struct notices *notices)
{
	settings->notices = notices;
	for (size_t i = 0; i < binaries->count; i++)
		subject_named(settings, binaries->items[i], true);
	for (size_t i = 0; i < request->count; i++) {
		const struct variable *variable = request->variables[i];
		const char *dot = path_extension(variable->name);

		if (!*dot || dot == variable->name || variable->origin == FROM_ENVIRONMENT)
			continue;

		const char *name = copy_span(variable->name, (size_t)(dot - variable->name));
		struct subject *subject = map_get(&settings->binaries, name);
		if (!subject && (strchr(name, '%') || *path_extension(name)))
			subject = subject_named(settings, path_clean(name), false);
		if (!subject)
			continue;
		subject->unread = grow(subject->unread, subject->unread_count, sizeof(variable));
		subject->unread[subject->unread_count++] = variable;
	}
}

static const char *pattern_stem(const char *pattern, const char *name)
{
	const char *suffix = strchr(pattern, '%') + 1;
	size_t before = (size_t)(suffix - 1 - pattern), fixed = before + strlen(suffix);

	if (strncmp(name, pattern, before) != 0 || strlen(name) < fixed || !ends_with(name, suffix))
		return NULL;
	return copy_span(name + before, strlen(name) - fixed);
}

static bool is_more_specific(const struct layer *a, const struct layer *b)
{
	size_t stem_a = strlen(a->stem), stem_b = strlen(b->stem);

	return stem_a != stem_b ? stem_a < stem_b : strcmp(a->subject->name, b->subject->name) > 0;
}

static void layers_add(struct layers *layers, struct subject *subject, const char *stem)
{
	struct layer layer = {.subject = subject, .stem = stem};
	size_t at = layers->count;

	if (!subject)
		return;
	subject_read(subject, &layers->notices->errors);
	subject->matched = true;
	layers->items = grow(layers->items, layers->count++, sizeof(layer));
	for (; stem && at && layers->items[at - 1].stem &&
	       is_more_specific(&layers->items[at - 1], &layer);
	     at--)
		layers->items[at] = layers->items[at - 1];
	layers->items[at] = layer;
}

struct layers settings_for(struct settings *settings, const char *source, const char *binary)
{
	struct layers layers = {.source = source, .notices = settings->notices};

	if (binary)
		layers_add(&layers, map_get(&settings->binaries, binary), NULL);
	if (!source)
		return layers;
	for (size_t length = 0; settings->patterns.count && source[length]; length++) {
		if (length && source[length - 1] != '/')
			continue;
		for (struct subject *pattern =
		             map_get(&settings->patterns, copy_span(source, length));
		     pattern; pattern = pattern->next_pattern)
			if (pattern_stem(pattern->name, source))
				layers_add(&layers, pattern, pattern_stem(pattern->name, source));
	}
	layers_add(&layers, map_get(&settings->by_name, source), NULL);
	return layers;
}

static void layers_append(struct layers *layers, struct layer layer)
{
	layers->items = grow(layers->items, layers->count, sizeof(layer));
	layers->items[layers->count++] = layer;
}

static bool layers_have(const struct layers *layers, const struct subject *subject)
{
	for (size_t i = 0; i < layers->count; i++)
		if (layers->items[i].subject == subject)
			return true;
	return false;
}

struct layers layers_stacked(const struct layers *binary, const struct layers *source)
{
	struct layers all = {.source = source->source, .notices = source->notices};
	bool same = binary->source && equal(binary->source, source->source);

	for (size_t i = 0; i < binary->count; i++)
		layers_append(&all, (struct layer){binary->items[i].subject,
		                                   same ? binary->items[i].stem : NULL, true});
	for (size_t i = 0; i < source->count; i++)
		if (!layers_have(binary, source->items[i].subject))
			layers_append(&all, source->items[i]);
	return all;
}

struct layers layers_of_member_alone(const struct layers *layers)
{
	struct layers own = *layers;

	for (; own.count && own.items->of_binary; own.count--)
		own.items++;
	return own;
}

void layers_allow_binary_keys(const struct layers *layers)
{
	for (size_t i = 0; i < layers->count; i++)
		layers->items[i].subject->of_binary = true;
}

const struct layer *layer_with(const struct layers *layers, enum key key)
{
	const struct layer *best = NULL;

	for (size_t i = layers->count; i--;) {
		const struct layer *layer = &layers->items[i];
		const struct setting *setting = layer->subject->settings[key];

		if (setting && !best)
			best = layer;
		else if (setting && best->stem && layer->stem &&
		         strlen(best->stem) == strlen(layer->stem) &&
		         !equal(setting->value, best->subject->settings[key]->value))
			notice(&layers->notices->errors,
			       "%s and %s tie for %s, since they match it equally closely; set "
			       "%s.%s to choose",
			       setting->variable, best->subject->settings[key]->variable,
			       layers->source, layers->source, key_names[key].name);
	}
	return best;
}

const struct setting *setting_for(const struct layers *layers, enum key key)
{
	const struct layer *layer = layer_with(layers, key);

	return layer ? layer->subject->settings[key] : NULL;
}

struct list setting_words(const struct layers *layers, enum key key)
{
	const struct setting *setting = setting_for(layers, key);

	return setting ? setting->words : (struct list){0};
}

long setting_number(const struct layers *layers, enum key key, long preset)
{
	const struct setting *setting = setting_for(layers, key);

	return setting ? (long)setting->number : preset;
}

int setting_release(const struct layers *layers, enum key key, const char *example)
{
	const struct setting *setting = setting_for(layers, key);
	const char *major = copy_span(example, strcspn(example, ".") + 1);
	const char *minor = setting ? after_prefix(setting->value, major) : NULL;

	if (minor && strlen(minor) <= 2 && !minor[strspn(minor, "0123456789")] &&
	    strtol(minor, NULL, 10))
		return (int)strtol(minor, NULL, 10);
	if (setting)
		notice(&layers->notices->errors, "%s is '%s'; write a release, such as %s",
		       setting->variable, setting->value, example);
	return 0;
}

const struct variants *setting_variants(const struct layers *layers)
{
	const struct setting *setting = setting_for(layers, KEY_VARIANTS);

	return setting ? setting->variants : NULL;
}

struct list setting_sum(const struct layers *layers, enum key key)
{
	struct list words = {0};

	for (size_t i = 0; i < layers->count; i++)
		if (layers->items[i].subject->settings[key])
			list_extend(&words, &layers->items[i].subject->settings[key]->words);
	return words;
}

void settings_excuse(struct settings *settings, const char *glob)
{
	for (size_t i = 0; i < settings->count; i++)
		if (glob_matches(glob, settings->all[i]->name))
			settings->all[i]->matched = settings->all[i]->of_binary = true;
}

static void report_unknown_key(const struct subject *subject, struct list *errors)
{
	struct list keys = {0};
	const char *key = path_extension(subject->unknown);

	for (size_t i = 0; i < KEY_COUNT; i++)
		list_add(&keys, concat(".", key_names[i].name, NULL));
	const char *advice = suggestion(&keys, key);
	notice(errors, "%s: there is no key %s%s", subject->unknown, key,
	       *advice ? advice : concat("; the keys are ", list_join(&keys, " "), NULL));
}

static void report_unmatched(const struct subject *subject, const struct list *sources,
                             struct list *errors)
{
	const char *advice = suggestion(sources, subject->name);

	for (size_t i = 0; i < sources->count; i++)
		if (equal(path_base(sources->items[i]), subject->name))
			advice = format("; did you mean %s?", sources->items[i]);
	if (is_glob(subject->name))
		advice = "; a pattern takes one % and no *";
	notice(errors, "%s matches no listed source%s",
	       subject->variable ? subject->variable : subject->unknown,
	       *advice ? advice : "; list the source, or remove the setting");
}

void settings_check_use(const struct settings *settings, const struct list *sources)
{
	struct list *errors = &settings->notices->errors;

	for (size_t i = 0; i < settings->count; i++) {
		struct subject *subject = settings->all[i];

		subject_read(subject, errors);
		/* main.c.deps, with neither our source nor our key, is the makefile's own. */
		if (subject->matched && subject->unknown)
			report_unknown_key(subject, errors);
		else if (subject->matched && subject->binary_key && !subject->of_binary)
			notice(errors,
			       "%s: %s is a key of a library, not of a source; set it on the "
			       "library, or list the source in KERNELS_PROGRAM or KERNELS_TEST",
			       subject->binary_key, path_extension(subject->binary_key));
		else if (!subject->matched &&
		         (subject->variable || is_cuda_source(subject->name)) &&
		         !notices_are_full(errors))
			report_unmatched(subject, sources, errors);
	}
}
