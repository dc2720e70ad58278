#include "goal/dropped.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/flag_words.h"
#include "compiler/search.h"
#include "config/tool_words.h"
#include "graph/planner.h"
#include "rule/kinds.h"
#include "state/stale.h"

#define FILE_SUFFIXES ".so .a .o .cubin .ptx .fatbin .cu .c .cc .cpp .cxx"

/* What is left of a name when case, separators and the dressing of a file's name are gone. */
static const char *name_skeleton(const char *name)
{
	name = lowered(path_base(name));
	if (one_of(path_extension(name), FILE_SUFFIXES))
		name = path_stem(name);
	if (starts_with(name, "lib") && name[3])
		name += 3;
	return replaced(replaced(replaced(name, "_", ""), "-", ""), ".", "");
}

/* One letter more, fewer or other, or two that are swapped. Digits tell real names apart. */
static bool is_one_slip_from(const char *typed, const char *meant)
{
	if (strlen(typed) < 3 || strlen(meant) < 3)
		return false;
	while (*typed && *typed == *meant)
		typed++, meant++;
	if (isdigit((unsigned char)*typed) || isdigit((unsigned char)*meant))
		return false;
	return (*typed && equal(typed + 1, meant)) || (*meant && equal(typed, meant + 1)) ||
	       (*typed && *meant && equal(typed + 1, meant + 1)) ||
	       (*typed && *meant && typed[0] == meant[1] && typed[1] == meant[0] &&
	        equal(typed + 2, meant + 2));
}

/* The declared binary or source that could take the key, and that `typed` nearly names; or NULL. */
static const char *subject_meant(const struct plan *plan, const char *typed, enum key key)
{
	const char *skeleton = name_skeleton(typed), *slip = NULL;

	for (size_t i = 0; i < plan->declaration_count; i++) {
		const struct declaration *declaration = plan->declarations[i];
		const char *name = declaration->subject, *last = path_extension(name);

		if (!declaration->is_source && key_names[key].scope == ON_SOURCE)
			continue;
		if (equal(skeleton, name_skeleton(name)) ||
		    (!declaration->is_source && *last && equal(typed, last + 1)))
			return name;
		if (!declaration->is_source && is_one_slip_from(skeleton, name_skeleton(name)))
			slip = name;
	}
	for (size_t i = 0; key_names[key].scope != ON_BINARY && i < plan->sources.names.count; i++)
		if (equal(skeleton, name_skeleton(plan->sources.names.items[i])))
			return plan->sources.names.items[i];
	return slip;
}

/* What the environment holds was not written for this build, or is there for a recipe to read. */
static bool nothing_reads(struct request *request, const char *name, const char *suffix)
{
	return (!getenv(name) || list_has(&request->make.assigned, name)) &&
	       !makefiles_use_variable(request_makefiles(request), name, suffix);
}

static enum key key_meant(const char *typed)
{
	enum key key = key_named(typed);

	for (enum key near = 0; key == KEY_COUNT && near < KEY_COUNT; near++)
		if (is_one_slip_from(lowered(typed), key_names[near].name))
			key = near;
	return key;
}

static void check_setting_name(struct plan *plan, const struct list *names, const char *name)
{
	const char *dot = path_extension(name), *typed = copy_span(name, (size_t)(dot - name));
	enum key key = key_meant(dot + 1);

	if (key == KEY_COUNT || !nothing_reads(plan->config.request, name, dot) ||
	    makefiles_use_word(request_makefiles(plan->config.request), typed))
		return;

	const char *meant = subject_meant(plan, typed, key);
	/* With sources of its own, it is a library that this build does not declare. */
	if (meant &&
	    (strcasecmp(typed, meant) == 0 || !list_has(names, concat(typed, ".sources", NULL))))
		notice(&plan->notices.errors,
		       "%s has no effect, since nothing is declared as %s; did you mean %s.%s?",
		       name, typed, meant, key_names[key].name);
}

/* Knows such slips as ops_max_regs, KERNEL_FLAGS and NVCC_FLAGS. */
static const char *variable_meant(const struct plan *plan, const char *name, const char **suffix)
{
	bool may_have_key =
		plan->declaration_count && !isupper((unsigned char)name[strlen(name) - 1]);

	for (const char *at = name; may_have_key && (at = strchr(at, '_')); at++) {
		const char *subject = copy_span(name, (size_t)(at - name));

		*suffix = at;
		if (key_named(at + 1) != KEY_COUNT && map_get(&plan->by_subject, subject))
			return concat(subject, ".", at + 1, NULL);
	}
	if (strncasecmp(name, "kernel", strlen("kernel")) != 0 && !starts_with(name, "NVCC_"))
		return NULL;
	*suffix = strchr(name, '_') ? strchr(name, '_') : "";

	const char *typed = name_skeleton(name);
	for (const struct variable_name *row = variable_names; row->name; row++) {
		const char *meant = name_skeleton(row->name);

		if (!(row->traits & VAR_READ_ONLY) && strlen(row->name) > strlen("KERNELS_") &&
		    (equal(typed, meant) || equal(typed, replaced(meant, "kernels", "kernel"))))
			return row->name;
	}
	return NULL;
}

void dropped_check_spelling(struct plan *plan)
{
	struct list names = list_split(
		plan->config.request->make.names ? plan->config.request->make.names : "", BLANKS);

	for (size_t i = 0; i < names.count && !notices_are_full(&plan->notices.errors); i++) {
		const char *name = names.items[i], *suffix = "", *meant;

		if (*name == '.' || request_variable(plan->config.request, name) ||
		    variable_named(name))
			continue;
		if (*path_extension(name))
			check_setting_name(plan, &names, name);
		else if ((meant = variable_meant(plan, name, &suffix)) &&
		         nothing_reads(plan->config.request, name, suffix))
			notice(&plan->notices.warnings,
			       "nothing reads the variable %s; did you mean %s?", name, meant);
	}
}

static bool code_has_name(const char *code, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = code; length && (at = strstr(at, name)); at++)
		if ((at == code || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
		    !(isalnum((unsigned char)at[length]) || at[length] == '_'))
			return true;
	return false;
}

static bool words_have_cpp_option(const struct list *words, struct cpp_option wanted)
{
	for (size_t i = 0; i < words->count; i += cpp_option_at(words, i).words)
		if (cpp_option_at(words, i).kind == wanted.kind &&
		    equal(cpp_option_at(words, i).value, wanted.value))
			return true;
	return false;
}

/* Whether the object's compile, which has the option, may read other code than the image's. */
static bool option_parts_them(struct cpp_option option, const struct list *object_files,
                              const struct list *image_files)
{
	const char *macro = copy_span(option.value, strcspn(option.value, "=("));

	if (option.kind == CPP_INCLUDE || option.kind == CPP_MACROS)
		return true;
	for (size_t i = 0; i < object_files->count; i++) {
		const char *file = object_files->items[i];

		if (option.kind != CPP_DEFINE && option.kind != CPP_UNDEFINE) {
			if (path_below(file, path_clean(option.value)) &&
			    !list_has(image_files, file))
				return true;
		} else if (code_has_name(code_of(file), macro) ||
		           (equal(macro, "NDEBUG") && code_has_name(code_of(file), "assert"))) {
			return true;
		}
	}
	return false;
}

static void compare_object_with_image(struct plan *plan, const struct list *words,
                                      const struct job *object, const struct job *image)
{
	struct list object_files = scan_includes(object, SCAN_PROJECT).files;
	struct list image_files = scan_includes(image, SCAN_PROJECT).files;
	struct list own = flag_words_for_preprocessor(&image->unit->flags);
	struct list handed = flags_for_compiler(&image->unit->flags);

	list_extend(&own, &handed);
	list_extend(&own, &image->unit->host_flags);
	for (size_t i = 0; i < words->count; i += cpp_option_at(words, i).words) {
		struct cpp_option option = cpp_option_at(words, i);

		if (option.kind == CPP_OTHER || option.kind == CPP_SYSROOT ||
		    words_have_cpp_option(&own, option) ||
		    !option_parts_them(option, &object_files, &image_files))
			continue;
		notice(&plan->notices.warnings,
		       "%s gets %s%s%s from CPPFLAGS or CXXFLAGS in its object but not in %s, so "
		       "its "
		       "kernels may differ between them; put that flag in KERNELS_FLAGS or "
		       "%s.flags",
		       object->unit->source, option.name, option.name[2] ? " " : "", option.value,
		       image->path, object->unit->source);
		return;
	}
}

void dropped_check_host_macros(struct plan *plan)
{
	struct list words =
		tool_words_unwrapped(&plan->config.host.cxxflags, "-Wp,", "-Xpreprocessor").words;
	struct map images = {0};

	for (size_t i = 0; words.count && i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];

		if (job->rule->compiles && job->rule->image && !job->skip &&
		    (job->staleness != UP_TO_DATE || !map_get(&images, job->unit->source)))
			map_put(&images, job->unit->source, job);
	}
	for (size_t i = 0; images.count && i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (!job->rule->compiles || !rule_has_host_code(job->rule) || job->skip ||
		    job->dormant)
			continue;

		const struct job *image = map_get(&images, job->unit->source);
		if (image && (job->staleness != UP_TO_DATE || image->staleness != UP_TO_DATE))
			compare_object_with_image(plan, &words, job, image);
	}
}

uint64_t plan_fingerprint(const struct plan *plan)
{
	uint64_t key = hash_list(0, &plan->notices.errors), keys[BY_COUNT];

	if (plan->notices.errors.count || plan->must_fetch)
		return key;
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->staleness == UP_TO_DATE)
			memcpy(keys, job->record->keys, sizeof(keys));
		else
			job_keys(job, keys);
		key = hash_bytes(hash_text(key, job->path), keys, BY_CHECKS * sizeof(*keys));
		/* VPATH may lead to another file of the same name. */
		key = hash_text(key, job->unit ? job->unit->path : "");
	}
	return key;
}

struct lateness {
	struct request *then, *now; /* at the include, and at present */
	struct list exports_then, exports_now;
	struct list tried; /* the variables that are to have their present values */
};

static const char *export_value(const struct list *exports, const char *name)
{
	for (size_t i = 0; i < exports->count; i++)
		if (starts_with(exports->items[i], name) && exports->items[i][strlen(name)] == '=')
			return exports->items[i] + strlen(name) + 1;
	return NULL;
}

static int report_fingerprint(int report, const void *context)
{
	const struct lateness *late = context;
	struct request *request = late->then;

	exports_apply(&late->exports_then);
	for (size_t i = 0; i < late->exports_now.count; i++) {
		const char *pair = late->exports_now.items[i],
			   *name = copy_span(pair, strcspn(pair, "="));

		if (list_has(&late->tried, name))
			exports_apply(&(struct list){&pair, 1});
		else if (!export_value(&late->exports_then, name))
			unsetenv(name);
	}
	for (size_t i = 0; i < late->tried.count; i++)
		request_replace(request, late->tried.items[i],
		                map_get(&late->now->by_name, late->tried.items[i]));
	layout_set_caches_aside();
	return dprintf(report, "%s",
	               hash_name(plan_fingerprint(plan_make(request, all_rules, NULL)))) < 0;
}

/* In a child, since planning keeps what it has found out. */
static const char *fingerprint_with(struct lateness *late, struct list names)
{
	struct outcome outcome;

	late->tried = names;
	process_call(report_fingerprint, late, 0, &outcome);
	return buffer_text(&outcome.output);
}

static bool texts_differ(const char *a, const char *b)
{
	return !equal(a ? a : "", b ? b : "");
}

static bool value_differs(const struct lateness *late, const char *name)
{
	const struct variable *now = map_get(&late->now->by_name, name);
	bool then_on = false, now_on = false;

	if (equal(name, "BUILD_DIR"))
		return !equal(path_absolute(path_clean(late->then->make.build)),
		              path_absolute(path_clean(late->now->make.build)));
	if (equal(name, "DEBUG")) {
		parse_switch(late->then->make.debug ? late->then->make.debug : "", &then_on);
		parse_switch(late->now->make.debug ? late->now->make.debug : "", &now_on);
		return then_on != now_on;
	}
	return texts_differ(request_value(late->then, name), now ? now->value : NULL) ||
	       texts_differ(export_value(&late->exports_then, name),
	                    export_value(&late->exports_now, name));
}

/* Whether a new value reaches only those who can do with it what the makefile means. */
static bool is_for_others(const struct lateness *late, const char *name)
{
	const struct variable *then = request_variable(late->then, name);
	const struct list *goals = &late->then->make.goals;
	bool inherited =
		then && (then->origin == FROM_ENVIRONMENT || then->origin == FROM_COMMAND_LINE);

	if (variable_is(name, VAR_IMPLICIT))
		return !inherited &&
		       !makefiles_may_export(makefiles_scan(&late->now->make.makefiles), name);
	/* A sub-make runs the tests that a target of the host's asks for. */
	return variable_is(name, VAR_TESTS) && (!then || inherited) &&
	       !list_has(goals, "kernels-test") && !list_has(goals, "check") &&
	       makefiles_may_export(request_makefiles(late->then), name);
}

/* Expanding $(shell date) again gives a new value too, so a change of some text must explain it. */
static struct list variables_changed(const struct lateness *late)
{
	struct list names = {0}, changed = {0};

	list_extend(&names, &late->now->make.changed);
	if (late->now->make.referred.count) {
		list_add_all(&names, "BUILD_DIR", "DEBUG", NULL);
		for (size_t i = 0; i < late->now->count; i++)
			list_add(&names, late->now->variables[i]->name);
	}
	list_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (value_differs(late, names.items[i]) && !is_for_others(late, names.items[i]))
			list_add(&changed, names.items[i]);
	return changed;
}

static const char *late_message(const struct lateness *late, const char *name)
{
	const struct make_facts *now = &late->now->make;
	bool direct = list_has(&now->changed, name);
	const char *cause = direct ? name : list_join(&now->referred, " or ");
	const char *effect = direct ? "" : concat(" on ", name, NULL);
	bool for_target = false;

	for (size_t i = 0; i < now->for_target.count; i++)
		for_target |= direct ? equal(now->for_target.items[i], name)
		                     : list_has(&now->referred, now->for_target.items[i]);
	if (variable_is(name, VAR_SHARED))
		effect = concat(effect, " in what kernels.mk builds", NULL);
	if (for_target)
		return format(
			"%s is set for one target, where it has no effect%s; set it above the "
			"include, or have that target run $(MAKE) with it on the command line",
			cause, effect);
	return format("%s is set after the include, where it has no effect%s; move it above%s",
	              cause, effect,
	              variable_is(name, VAR_SHARED) ? ", or give your own rules another variable"
	                                            : "");
}

/* Those of the names that change the plan, each by itself or else together. */
static struct list names_that_matter(struct lateness *late, struct list names, const char *planned)
{
	const char *with_all = names.count ? fingerprint_with(late, names) : planned;
	struct list matter = {0};

	if (equal(with_all, planned))
		return matter;
	/* There was none if work was to be done, and files may have changed since. */
	planned = fingerprint_with(late, matter);
	if (equal(with_all, planned))
		return matter;
	for (size_t i = 0; names.count > 1 && i < names.count; i++)
		if (!equal(fingerprint_with(late, (struct list){names.items + i, 1}), planned))
			list_add(&matter, names.items[i]);
	return matter.count ? matter : names;
}

static struct request *take_request(const char *path)
{
	struct request *request = request_load(path);

	request_complete(request);
	unlink(path);
	return request;
}

int dropped_check_late(int argc, char **argv)
{
	struct lateness late = {0};
	struct list doubtful = {0}, dropped = {0};
	int then = 3;

	while (then < argc && !equal(argv[then], "--"))
		then++;
	if (then >= argc)
		die("`kmk make` serves the recipes of kernels.mk; run make instead");
	late.exports_then = exports_take(then - 3, argv + 3);
	late.exports_now = exports_take(argc - then - 1, argv + then + 1);
	late.then = take_request(argv[0]);
	late.now = take_request(argv[1]);

	struct list changed = variables_changed(&late);
	/* Our own names can be meant for nothing else. */
	for (size_t i = 0; i < changed.count; i++) {
		const char *name = changed.items[i];
		bool ours = starts_with(name, "KERNELS_") || *path_extension(name) ||
		            one_of(name, "BUILD_DIR DEBUG");

		if (ours && (variable_named(name) || *path_extension(name)))
			list_add(&dropped, name);
		else if (!equal(name, "V"))
			list_add(&doubtful, name);
		else if (list_has(&late.now->make.for_target, name))
			warn("%s", late_message(&late, name));
	}
	if (!dropped.count)
		dropped = names_that_matter(&late, doubtful, argv[2]);
	for (size_t i = 0; i < dropped.count; i++) {
		if (!variable_is(dropped.items[i], VAR_SHARED)) {
			puts(late_message(&late, dropped.items[i]));
			return EXIT_BAD_INPUT;
		}
		warn("%s", late_message(&late, dropped.items[i]));
	}
	return 0;
}
