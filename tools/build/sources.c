#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "build/graph.h"

static struct list vpath_folders(void)
{
	return list_split(request_value("VPATH") ? request_value("VPATH") : "", BLANKS ":");
}

const char *source_locate(const char *name)
{
	if (!request_value("VPATH") || sight(name)->exists)
		return name;

	struct list folders = vpath_folders();
	for (size_t i = 0; i < folders.count; i++) {
		const char *path = path_clean(path_join(folders.items[i], name));

		if (sight(path)->exists)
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

static void expand_everywhere(struct plan *plan, const char *pattern, struct list *names)
{
	struct list folders = vpath_folders();

	glob_expand(pattern, plan->options.build, names, &plan->searched);
	for (size_t i = 0; *pattern != '/' && i < folders.count; i++) {
		const char *folder = path_clean(folders.items[i]);
		struct list paths = {0};

		glob_expand(path_join(folder, pattern), NULL, &paths, &plan->searched);
		for (size_t j = 0; j < paths.count; j++)
			if (path_below(paths.items[j], folder))
				list_add(names, path_below(paths.items[j], folder));
	}
}

/* Patterns are tried on the glob's own text: src/new/%.cu fits src/new/ with any wildcards. */
static void accept_empty_glob(struct plan *plan, const char *variable, const char *pattern)
{
	const char *spellings[] = {pattern, replaced(pattern, "**/", "")};
	bool allowed = false;

	for (size_t i = 0; i < 2; i++) {
		struct layers layers = settings_for(&plan->settings, spellings[i], NULL);
		const struct setting *if_present = setting_for(plan, &layers, KEY_IF_PRESENT);

		allowed = allowed || (if_present && if_present->number);
	}
	settings_excuse(&plan->settings, pattern);
	list_add(&plan->searched, path_folder(copy_span(pattern, strcspn(pattern, "*?[") + 1)));
	if (!allowed)
		notice(&plan->notices.errors,
		       "%s in %s matches no file; correct it, or allow that with %.*s%%.if_present "
		       "= 1",
		       pattern, variable, (int)strcspn(pattern, "*?["), pattern);
	else if (plan->options.strict)
		notice(&plan->notices.errors,
		       "%s in %s matches no file, and KERNELS_STRICT refuses .if_present; add the "
		       "sources, or drop the glob",
		       pattern, variable);
}

static bool is_excluded(struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->excluded.count; i++) {
		const char *pattern = plan->excluded.items[i];

		if (glob_matches(pattern, name) || path_below(name, pattern)) {
			settings_for(&plan->settings, name, NULL);
			return true;
		}
	}
	return false;
}

struct list sources_expand(struct plan *plan, const char *variable, const struct list *words)
{
	struct list names = {0}, kept = {0};

	for (size_t i = 0; i < words->count; i++) {
		const char *word = path_clean(replaced(words->items[i], "\\", "/"));
		size_t before = names.count;

		if (plan->focus && glob_matches(word, plan->focus))
			list_add(&names, plan->focus);
		else if (plan->focus)
			continue;
		else if (!is_glob(word))
			list_add(&names, word);
		else
			expand_everywhere(plan, word, &names);
		if (names.count == before)
			accept_empty_glob(plan, variable, word);
	}
	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		if (is_excluded(plan, names.items[i]))
			continue;
		if (make_can_hold(source_locate(names.items[i]), false))
			list_add(&kept, names.items[i]);
		else
			notice(&plan->notices.errors,
			       "'%s' in %s has a character that Make cannot hold in a rule; rename "
			       "the "
			       "file, use a relative path, or add it to KERNELS_EXCLUDE",
			       names.items[i], variable);
	}
	return kept;
}
