/*
 * There are two defences. A pattern rule with neither prerequisites nor a recipe, as "%.cu:", turns
 * off every match-anything rule for the names that it fits. That includes a host's "%: %.in", so
 * where such a rule may be wanted, the built-in recipe is handed to the shell with -n instead,
 * which runs nothing.
 */
#include "goal/guard.h"

#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/map.h"
#include "base/path.h"
#include "config/sources.h"

/* NAME is made from NAME plus one of these, directly or through a chain of built-in rules. */
#define BUILT_IN_SUFFIXES ".o .c .cc .C .cpp .p .f .F .m .r .s .S .mod .sh .y .l .ym .lm .w .web"
/* No host links a program under such a name, so all files with it can be covered at once. */
#define SOURCE_SUFFIXES ".cu .CU .cuh .c .cc .cpp .cxx .h .hh .hpp .hxx .inc .inl"

/* Above this many files, Make's search for implicit rules would be most of a no-op. */
enum { FEW_FILES = 16 };

struct guard {
	struct list bait_suffixes; /* the built-in ones that the host has no rule of its own for */
	bool host_may_match_anything;
	struct map listed_folders;
	struct map with_bait;     /* files beside one that a built-in rule would make them from */
	struct map with_template; /* files beside one with any other suffix, as k.cu.in */
};

static void guard_note_rule(struct guard *guard, const char *line)
{
	struct list words = list_split(line, BLANKS ":|;%"), left = {0};

	guard->host_may_match_anything = true;
	for (size_t i = 0; i < guard->bait_suffixes.count; i++)
		if (!list_has(&words, guard->bait_suffixes.items[i]))
			list_add(&left, guard->bait_suffixes.items[i]);
	guard->bait_suffixes = left;
}

/* Only chooses between the defences: a wrong guess never leaves a file without one. */
static void guard_read_line(struct guard *guard, const char *line)
{
	const char *target = trimmed(copy_span(line, strcspn(line, ":")));
	bool suffix_rule = *target == '.' && target == path_extension(target) &&
	                   equal(target, lowered(target));

	if (strchr(line, ':') && (equal(target, "%") || suffix_rule))
		guard_note_rule(guard, line);
	else if (strstr(line, "$(eval") ||
	         (strstr(line, "include ") && !strchr(line, '=') && !strstr(line, "kernels.mk")))
		guard->host_may_match_anything = true;
}

static void guard_note_neighbours(struct guard *guard, const char *folder, const char *searched)
{
	const struct list *names = folder_listing(searched);

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i], *suffix = path_extension(name);

		if (*suffix && !one_of(suffix, ".cu .cuh .d"))
			map_mark(list_has(&guard->bait_suffixes, suffix) ? &guard->with_bait
			                                                 : &guard->with_template,
			         path_join(folder, path_stem(name)));
	}
}

static void guard_list_folder(struct guard *guard, const char *folder)
{
	if (!map_mark(&guard->listed_folders, folder))
		return;

	struct list vpath = vpath_folders();
	guard_note_neighbours(guard, folder, folder);
	for (size_t i = 0; i < vpath.count; i++)
		guard_note_neighbours(guard, folder, path_join(vpath.items[i], folder));
}

/* A pattern that fits little but this file: its name, with % for the middle character. */
static const char *pattern_for_one_file(const char *path)
{
	char *pattern = copy_text(path);
	size_t length = strlen(path_base(path));

	pattern[strlen(path) - 1 - length / 2] = '%';
	return length < 3 ? NULL : replaced(pattern, " ", "\\ ");
}

/*
 * In a match-anything rule the stem is the whole name. SCCS's rule reads s.NAME. The host's flags
 * come from a copy, since += would leave a space after them that Make 4.4 takes for an argument.
 */
static const char *disarming_line(const struct guard *guard, const struct list *targets)
{
	return format("%s: private .SHELLFLAGS = $(if $(and $(findstring |$@|,|$*|),"
	              "$(filter $(addprefix $(lastword $(@F)),%s) s.$(@F),$(notdir $<))),-n "
	              "-c,$(kmk-host-shell-flags))",
	              list_join(targets, " "), list_join(&guard->bait_suffixes, " "));
}

struct list guard_lines(const struct list *files)
{
	struct guard guard = {.bait_suffixes = list_split(BUILT_IN_SUFFIXES, " ")};
	struct list said = request_makefiles()->lines, lines = {0}, templated = {0};
	struct list suffixes = list_split(SOURCE_SUFFIXES, " "), disarmed = {0};
	struct map seen = {0};

	for (size_t i = 0; i < said.count; i++)
		guard_read_line(&guard, said.items[i]);
	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->items[i];

		if (!map_mark(&seen, path))
			continue;
		guard_list_folder(&guard, path_folder(path));
		if (map_get(&guard.with_template, path))
			list_add_new(&templated, path_extension(path));
		if (map_get(&guard.with_bait, path) && pattern_for_one_file(path) &&
		    !(map_get(&guard.with_template, path) && guard.host_may_match_anything))
			list_add(&lines, concat(pattern_for_one_file(path), ":", NULL));
		if (!list_has(&suffixes, path_extension(path)))
			list_add(&disarmed, replaced(path, " ", "\\ "));
	}
	for (size_t i = 0; i < suffixes.count; i++) {
		const char *suffix = suffixes.items[i];
		bool many = seen.count > FEW_FILES && one_of(suffix, ".cu .cuh");

		list_add(&disarmed, concat("%", suffix, NULL));
		if (!list_has(&templated, suffix) && (many || !guard.host_may_match_anything))
			list_add(&lines, concat("%", suffix, ":", NULL));
	}
	list_add(&lines, disarming_line(&guard, &disarmed));
	return lines;
}
