#include "config/sources.h"

#include <string.h>

#include "base/glob.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/stamp.h"

struct sources sources_begin(const struct configuration *config, struct settings *settings)
{
	struct sources sources = {.config = config, .settings = settings};

	sources.excluded = declared_words(config->request, "KERNELS_EXCLUDE", settings->notices);
	for (size_t i = 0; i < sources.excluded.count; i++)
		sources.excluded.items[i] = path_clean(sources.excluded.items[i]);
	return sources;
}

struct list vpath_folders(const struct request *request)
{
	return request_list(request, "VPATH", BLANKS ":");
}

const char *source_locate(const struct request *request, const char *name)
{
	if (!request_value(request, "VPATH") || stat_cached(name)->exists)
		return name;

	struct list folders = vpath_folders(request);
	for (size_t i = 0; i < folders.count; i++) {
		const char *path = path_clean(path_join(folders.items[i], name));

		if (stat_cached(path)->exists)
			return path;
	}
	return name;
}

const char *missing_source_error(const char *path)
{
	const char *advice = suggestion(folder_listing(path_folder(path)), path_base(path));

	return format("the source %s does not exist, and no rule made it%s\n"
	              "  correct the list, or allow its absence with %s.if_present = 1",
	              path, advice, path);
}

static void expand_everywhere(struct sources *sources, const char *pattern, struct list *names)
{
	struct list folders = vpath_folders(sources->config->request);

	glob_expand(pattern, sources->config->build, names, &sources->searched);
	for (size_t i = 0; *pattern != '/' && i < folders.count; i++) {
		const char *folder = path_clean(folders.items[i]);
		struct list paths = {0};

		glob_expand(path_join(folder, pattern), NULL, &paths, &sources->searched);
		for (size_t j = 0; j < paths.count; j++)
			if (path_below(paths.items[j], folder))
				list_add(names, path_below(paths.items[j], folder));
	}
}

/* Patterns are tried on the glob's own text: src/new/%.cu fits src/new/ with any wildcards. */
static void accept_empty_glob(struct sources *sources, const char *variable, const char *pattern)
{
	const char *spellings[] = {pattern, replaced(pattern, "**/", "")};
	bool allowed = false;

	for (size_t i = 0; i < 2; i++) {
		struct layers layers = settings_for(sources->settings, spellings[i], NULL);
		const struct setting *if_present = setting_for(&layers, KEY_IF_PRESENT);

		layers_allow_binary_keys(&layers);
		allowed = allowed || (if_present && if_present->number);
	}
	settings_excuse(sources->settings, pattern);
	list_add(&sources->searched, path_folder(copy_span(pattern, strcspn(pattern, "*?[") + 1)));
	if (!allowed)
		notice(&sources->settings->notices->errors,
		       "%s in %s matches no file; correct it, or allow that with %.*s%%.if_present "
		       "= 1",
		       pattern, variable, (int)strcspn(pattern, "*?["), pattern);
	else if (sources->config->strict)
		notice(&sources->settings->notices->errors,
		       "%s in %s matches no file, and KERNELS_STRICT refuses .if_present; add the "
		       "sources, or drop the glob",
		       pattern, variable);
}

/* Returns whether the glob has any. */
static bool note_generators(struct sources *sources, const char *pattern, const struct list *needs)
{
	struct layers layers = settings_for(sources->settings, replaced(pattern, "**/", ""), NULL);
	struct list own = setting_sum(&layers, KEY_NEEDS);

	list_extend(&own, needs);
	list_extend(&sources->generators, &own);
	return own.count;
}

/* Marks in `used` the patterns that take the name out. Its settings then count as used. */
static bool is_taken_out(struct sources *sources, const struct list *patterns, const char *name,
                         struct map *used)
{
	bool out = false;

	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];

		if (glob_matches(pattern, name) || path_below(name, pattern)) {
			struct layers layers = settings_for(sources->settings, name, NULL);

			layers_allow_binary_keys(&layers);
			map_mark(used, pattern);
			out = true;
		}
	}
	return out;
}

/* The sorted names that a list stands for, after its own !GLOB words. */
static struct list expand_list(struct sources *sources, const char *variable,
                               const struct list *words, const struct list *needs,
                               struct map *outright)
{
	struct list names = {0}, negated = {0}, kept = {0};
	struct map used = {0};

	for (size_t i = 0; i < words->count; i++) {
		bool negative = *words->items[i] == '!';
		const char *word = path_clean(replaced(words->items[i] + negative, "\\", "/"));
		size_t before = names.count;

		if (negative) {
			list_add(&negated, word);
		} else if (!is_glob(word)) {
			list_add(&names, word);
			map_mark(outright, word);
		} else {
			struct list *errors = &sources->settings->notices->errors;
			bool generated = note_generators(sources, word, needs);
			size_t known = errors->count;

			expand_everywhere(sources, word, &names);
			if (names.count == before)
				accept_empty_glob(sources, variable, word);
			for (; generated && known < errors->count; known++)
				list_add(&sources->awaited, errors->items[known]);
		}
	}
	list_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (!is_taken_out(sources, &negated, names.items[i], &used))
			list_add(&kept, names.items[i]);
	for (size_t i = 0; i < negated.count; i++)
		if (!map_get(&used, negated.items[i]))
			notice(&sources->settings->notices->warnings,
			       "!%s takes nothing out of %s; correct it, or remove it",
			       negated.items[i], variable);
	return kept;
}

uint64_t sources_key(const struct sources *sources)
{
	return hash_list(hash_list(0, &sources->names), &sources->missing);
}

struct list sources_expand(struct sources *sources, const char *variable, const struct list *words)
{
	return sources_expand_after(sources, variable, words, &(struct list){0});
}

struct list sources_expand_after(struct sources *sources, const char *variable,
                                 const struct list *words, const struct list *needs)
{
	struct map outright = {0}, used = {0};
	struct list names = expand_list(sources, variable, words, needs, &outright), kept = {0};

	for (size_t i = 0; i < names.count; i++) {
		if (is_taken_out(sources, &sources->excluded, names.items[i], &used)) {
			if (map_get(&outright, names.items[i]) && ends_with(variable, ".sources"))
				notice(&sources->settings->notices->warnings,
				       "%s names %s, but KERNELS_EXCLUDE takes it out of every "
				       "list; to take it out of one list alone, write !%s there",
				       variable, names.items[i], names.items[i]);
			continue;
		}
		if (make_can_hold(source_locate(sources->config->request, names.items[i]), false))
			list_add(&kept, names.items[i]);
		else
			notice(&sources->settings->notices->errors,
			       "'%s' in %s has a character that Make cannot hold in a rule; rename "
			       "the file, use a relative path, or add it to KERNELS_EXCLUDE",
			       names.items[i], variable);
	}
	return kept;
}
