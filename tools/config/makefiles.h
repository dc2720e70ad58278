/*
 * The text of the project's makefiles, for what Make cannot be asked: which variables are exported,
 * which are set for one target, and which are ever read. Text can hide things behind $(eval), so
 * each answer says which way it may err.
 */
#ifndef KMK_CONFIG_MAKEFILES_H
#define KMK_CONFIG_MAKEFILES_H

#include "base/list.h"
#include "base/map.h"

struct makefiles {
	struct list paths;
	struct list lines; /* continued lines joined, without comments or recipes */
	/* Either may hold a reference, as $(NAMES), for Make to expand. */
	struct list exported, unexported;
	struct list exported_for_targets;  /* as by `run: export NAME = VALUE` */
	bool exports_all, exports_unknown; /* a bare export; one whose name is an argument */
	struct list prerequisites;         /* of the rules, as they are written */
	struct list assigned, target_variables;
	struct list variable_targets; /* for each target variable, the text of its targets */
	/* Those target variables whose target may be a file, or have one as a prerequisite. */
	struct list file_variables;

	/* Only makefiles.c uses the rest. */
	struct statement *statements;
	size_t count;
	struct map words_used;
	const char *text_used;
};

/* Reads those of MAKEFILE_LIST but kernels.mk and .d files, and those they include by name. */
struct makefiles *makefiles_scan(const struct list *makefile_list);
/* Whether a recipe may get the variable because a makefile exports it. It errs towards yes. */
bool makefiles_may_export(const struct makefiles *makefiles, const char *name);
/* Whether the variable may be read, by its name or by one computed to end with `suffix`. */
bool makefiles_use_variable(struct makefiles *makefiles, const char *name, const char *suffix);
/* Whether the word stands by itself in a value, a rule or a recipe. */
bool makefiles_use_word(struct makefiles *makefiles, const char *word);
/*
 * The words, or the default goal if there are none, and the words that they lead to through rules
 * and assignments. Names that are computed are missed.
 */
struct list makefiles_follow(const struct makefiles *makefiles, const struct list *words,
                             bool through_recipes);
/*
 * True only if it is certain that Make, with these goals, will build `kernels` and run nothing of
 * the makefiles' own, unless a file is needed whose base name is among the `targets` that it adds.
 */
bool makefiles_only_build_kernels(const struct makefiles *makefiles, const struct list *goals,
                                  struct map *targets);
/* Whether a shell, and so a recipe's environment, can hold a variable of that name. */
bool is_shell_name(const char *name);

#endif
