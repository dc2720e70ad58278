#include "declare/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "declare/request.h"

enum key_place { ON_SOURCE = 1, ON_LIBRARY = 2, ON_BOTH = 3 };
enum key_type { AS_NAMES, AS_WORDS, AS_FLAGS, AS_STANDARD, AS_SWITCH, AS_SIZE };

static const struct key_rule {
	const char *name;
	enum key_place place;
	enum key_type type;
} key_rules[KEY_COUNT] = {
	[KEY_FLAGS] = {"flags", ON_BOTH, AS_FLAGS},
	[KEY_HOST_FLAGS] = {"host_flags", ON_BOTH, AS_WORDS},
	[KEY_TRY_FLAGS] = {"try_flags", ON_BOTH, AS_WORDS},
	[KEY_STD] = {"std", ON_BOTH, AS_STANDARD},
	[KEY_NEEDS] = {"needs", ON_BOTH, AS_WORDS},
	[KEY_ARCH] = {"arch", ON_BOTH, AS_NAMES},
	[KEY_MIN_ARCH] = {"min_arch", ON_BOTH, AS_NAMES},
	[KEY_SPLIT] = {"split", ON_BOTH, AS_SWITCH},
	[KEY_ENTRIES] = {"entries", ON_BOTH, AS_NAMES},
	[KEY_MAX_REGS] = {"max_regs", ON_BOTH, AS_SIZE},
	[KEY_MAX_STACK] = {"max_stack", ON_BOTH, AS_SIZE},
	[KEY_MAX_SHARED] = {"max_shared", ON_BOTH, AS_SIZE},
	[KEY_MAX_SPILLS] = {"max_spills", ON_BOTH, AS_SIZE},
	[KEY_MAX_INSTRUCTIONS] = {"max_instructions", ON_BOTH, AS_SIZE},
	[KEY_NAME] = {"name", ON_SOURCE, AS_NAMES},
	[KEY_OPTIONAL] = {"optional", ON_SOURCE, AS_SWITCH},
	[KEY_IF_PRESENT] = {"if_present", ON_SOURCE, AS_SWITCH},
	[KEY_SOURCES] = {"sources", ON_LIBRARY, AS_WORDS},
	[KEY_RDC] = {"rdc", ON_LIBRARY, AS_SWITCH},
	[KEY_EXPORTS] = {"exports", ON_LIBRARY, AS_NAMES},
	[KEY_VERIFY] = {"verify", ON_LIBRARY, AS_NAMES},
	[KEY_LIBS] = {"libs", ON_LIBRARY, AS_NAMES},
	[KEY_OPTIONAL_LIBS] = {"optional_libs", ON_LIBRARY, AS_NAMES},
	[KEY_PACKAGES] = {"packages", ON_LIBRARY, AS_NAMES},
	[KEY_LDFLAGS] = {"ldflags", ON_LIBRARY, AS_WORDS},
	[KEY_CUDART] = {"cudart", ON_LIBRARY, AS_NAMES},
	[KEY_VERSION] = {"version", ON_LIBRARY, AS_NAMES},
	[KEY_HEADERS] = {"headers", ON_LIBRARY, AS_WORDS},
	[KEY_ABI3] = {"abi3", ON_LIBRARY, AS_NAMES},
	[KEY_MAX_GLIBC] = {"max_glibc", ON_LIBRARY, AS_NAMES},
};

bool is_cuda_source(const char *path)
{
	return one_of(path_extension(path), ".cu .CU");
}

bool is_host_source(const char *path)
{
	return one_of(path_extension(path), ".c .cc .cpp .cxx");
}

static struct subject *subject_named(struct settings *settings, const char *name, bool library)
{
	struct map *names = library ? &settings->libraries : &settings->by_name;
	struct subject *subject = map_get(names, name);

	if (subject)
		return subject;
	subject = allocate(sizeof(*subject));
	subject->name = name;
	subject->library = subject->matched = library;
	map_put(names, name, subject);
	settings->all = grow(settings->all, settings->count, sizeof(subject));
	settings->all[settings->count++] = subject;
	if (!library && strchr(name, '%')) {
		settings->patterns =
			grow(settings->patterns, settings->pattern_count, sizeof(subject));
		settings->patterns[settings->pattern_count++] = subject;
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
	size_t key = 0;

	while (key < KEY_COUNT && !equal(name, key_rules[key].name))
		key++;
	if (key == KEY_COUNT) {
		subject->unknown = variable->name;
		return;
	}
	subject->variable = variable->name;
	if (!(key_rules[key].place & (subject->library ? ON_LIBRARY : ON_SOURCE))) {
		notice(errors, "%s: .%s is a key of %s; set it there", variable->name, name,
		       subject->library ? "a source or pattern, not of a library"
		                        : "a library, not of a source");
		return;
	}
	if (!*variable->value && key_rules[key].type != AS_SWITCH)
		return;

	struct setting *setting = allocate(sizeof(*setting));
	const struct setting *twin = subject->settings[key];
	*setting = (struct setting){.variable = variable->name, .value = variable->value};
	const char *problem = setting_parse(setting, key_rules[key].type);
	if (problem)
		notice(errors, "%s %s", variable->name, problem);
	else if (twin && !equal(twin->value, setting->value))
		notice(errors, "%s and %s are one setting with two values; keep one",
		       twin->variable, setting->variable);
	else
		subject->settings[key] = setting;
}

void settings_load(struct settings *settings, const struct list *libraries, struct notices *notices)
{
	settings->notices = notices;
	for (size_t i = 0; i < libraries->count; i++)
		subject_named(settings, libraries->items[i], true);
	for (size_t i = 0; i < request.count; i++) {
		const struct variable *variable = request.variables[i];
		const char *dot = path_extension(variable->name);

		if (!*dot || dot == variable->name || variable->origin == FROM_ENVIRONMENT)
			continue;
		const char *name = copy_span(variable->name, (size_t)(dot - variable->name));
		if (map_get(&settings->libraries, name))
			subject_take(subject_named(settings, name, true), variable,
			             &notices->errors);
		else if (strchr(name, '%') || is_cuda_source(name) || is_host_source(name))
			subject_take(subject_named(settings, path_clean(name), false), variable,
			             &notices->errors);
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
	struct layer layer = {subject, stem};
	size_t at = layers->count;

	if (!subject)
		return;
	subject->matched = true;
	layers->items = grow(layers->items, layers->count++, sizeof(layer));
	for (; stem && at && layers->items[at - 1].stem &&
	       is_more_specific(&layers->items[at - 1], &layer);
	     at--)
		layers->items[at] = layers->items[at - 1];
	layers->items[at] = layer;
}

struct layers settings_for(struct settings *settings, const char *source, const char *library)
{
	struct layers layers = {.source = source, .notices = settings->notices};

	if (library)
		layers_add(&layers, map_get(&settings->libraries, library), NULL);
	if (!source)
		return layers;
	for (size_t i = 0; i < settings->pattern_count; i++) {
		const char *stem = pattern_stem(settings->patterns[i]->name, source);

		if (stem)
			layers_add(&layers, settings->patterns[i], stem);
	}
	layers_add(&layers, map_get(&settings->by_name, source), NULL);
	return layers;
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
			       "%s and %s tie for %s; settle it with %s.%s", setting->variable,
			       best->subject->settings[key]->variable, layers->source,
			       layers->source, key_rules[key].name);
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
		settings->all[i]->matched |= glob_matches(glob, settings->all[i]->name);
}

static void report_unknown_key(const struct subject *subject, struct list *errors)
{
	struct list keys = {0};
	const char *key = path_extension(subject->unknown);

	for (size_t i = 0; i < KEY_COUNT; i++)
		list_add(&keys, concat(".", key_rules[i].name, NULL));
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
		const struct subject *subject = settings->all[i];

		/* A name such as main.c.deps, with neither our source nor our key, is the host's.
		 */
		if (subject->matched && subject->unknown)
			report_unknown_key(subject, errors);
		else if (!subject->matched &&
		         (subject->variable || is_cuda_source(subject->name)) && errors->count < 20)
			report_unmatched(subject, sources, errors);
	}
}
