#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "build/graph.h"
#include "build/targets.h"

const struct setting *setting_for(struct plan *plan, const struct layers *layers, enum key key)
{
	const struct layer *layer = layer_with(layers, key, &plan->notices);

	return layer ? layer->subject->settings[key] : NULL;
}

struct list setting_words(struct plan *plan, const struct layers *layers, enum key key)
{
	const struct setting *setting = setting_for(plan, layers, key);

	return setting ? setting->words : (struct list){0};
}

static long setting_number(struct plan *plan, const struct layers *layers, enum key key,
                           long preset)
{
	const struct setting *setting = setting_for(plan, layers, key);

	return setting ? (long)setting->number : preset;
}

static struct list summed_words(const struct layers *layers, enum key key)
{
	struct list words = {0};

	for (size_t i = 0; i < layers->count; i++)
		if (layers->items[i].subject->settings[key])
			list_extend(&words, &layers->items[i].subject->settings[key]->words);
	return words;
}

struct flags layered_flags(struct plan *plan, const struct layers *layers)
{
	const struct toolkit *toolkit = &plan->toolkit;
	struct flags flags = {0};

	flags_extend(&flags, &plan->options.first_flags);
	for (size_t i = 0; i < layers->count; i++) {
		const struct setting *setting = layers->items[i].subject->settings[KEY_FLAGS];

		if (setting && setting->flags->ccbin)
			notice(&plan->notices.errors,
			       "%s has -ccbin, but every step needs the same host compiler; set "
			       "CUDAHOSTCXX instead",
			       setting->variable);
		if (setting)
			flags_extend(&flags, setting->flags);
	}
	flags_extend(&flags, &plan->options.last_flags);
	/* 12.6 takes the flag, but only the help of 12.8 lists it. */
	if (flags.compress_mode && !toolkit->problem && toolkit->release < 12060)
		notice(&plan->notices.errors,
		       "CUDA %s has no --compress-mode; use CUDA 12.8 or later, or -Xfatbin "
		       "-compress-all",
		       toolkit->version);
	return flags;
}

/* A reason not to compile: a skip for an optional source, else an error. */
static void unit_cannot_build(struct plan *plan, struct unit *unit, const char *variable,
                              const char *problem)
{
	if (unit->optional)
		unit->skip = copy_span(problem, strcspn(problem, "\n"));
	else
		notice(&plan->notices.errors, "%s: %s", variable, problem);
}

static void unit_apply_min_arch(struct plan *plan, struct unit *unit, const struct setting *least)
{
	struct arch arch;

	if (!arch_parse(least->value, &arch)) {
		notice(&plan->notices.errors, "%s is '%s'; write one arch, such as sm_80 or sm_90a",
		       least->variable, least->value);
		return;
	}
	struct list asked = archs_names(&unit->archs);
	unit->archs = archs_from(&unit->archs, arch);
	if (!unit->archs.count)
		unit_cannot_build(plan, unit, least->variable,
		                  format("%s needs %s%s, and the build is for %s\n"
		                         "  add that arch to ARCH, or set %s.optional = 1",
		                         unit->source, arch_name("sm_", arch),
		                         arch.suffix ? "" : " or later", list_join(&asked, " "),
		                         unit->source));
}

static void unit_choose_archs(struct plan *plan, struct unit *unit, const struct layers *layers)
{
	const struct setting *own = setting_for(plan, layers, KEY_ARCH);
	const struct setting *least = setting_for(plan, layers, KEY_MIN_ARCH);
	const char *problem;

	if (own) {
		unit->archs = targets_parse(plan, own->variable, own->value, GRAMMAR_OWN);
	} else {
		targets_choose(plan);
		unit->archs = plan->archs;
		unit->gpu_too_new = plan->gpu_too_new;
		problem = targets_unsupported(plan, &unit->archs);
		if (problem) {
			notice(&plan->notices.errors, "%s: %s", plan->arch_origin, problem);
			return;
		}
	}
	if (least && !plan->skip_all)
		unit_apply_min_arch(plan, unit, least);
	if ((own || least) && (problem = targets_unsupported(plan, &unit->archs)))
		unit_cannot_build(plan, unit, own ? own->variable : least->variable, problem);
}

static const char *unit_output_name(struct plan *plan, const struct layers *layers)
{
	const struct layer *layer = layer_with(layers, KEY_NAME, &plan->notices);

	if (!layer)
		return path_stem(layers->source);

	const struct setting *setting = layer->subject->settings[KEY_NAME];
	const char *name = replaced(setting->value, "%",
	                            layer->stem ? layer->stem : path_stem(layers->source));
	if (make_can_hold(name, false) && !strchr("./", *name) && !strstr(name, "/.") &&
	    equal(name, path_clean(name)))
		return name;
	notice(&plan->notices.errors,
	       "%s gives the name '%s', which Make cannot hold or which leaves the build folder; "
	       "use "
	       "letters, digits, _ and -",
	       setting->variable, name);
	return path_stem(layers->source);
}

static void unit_check_presence(struct plan *plan, struct unit *unit, const struct layers *layers)
{
	if (sight(unit->path)->exists)
		return;
	if (!setting_number(plan, layers, KEY_IF_PRESENT, false)) {
		list_add(&plan->missing, unit->path);
		return;
	}
	unit->absent = true;
	if (plan->options.strict)
		notice(&plan->notices.errors,
		       "%s does not exist, and KERNELS_STRICT refuses .if_present; add it, or drop "
		       "it "
		       "from the list",
		       unit->source);
}

struct unit *unit_make(struct plan *plan, const char *source, struct library *library)
{
	struct unit *unit = allocate(sizeof(*unit));
	struct layers layers =
		settings_for(&plan->settings, source, library ? library->name : NULL);
	struct layers own = layers;

	list_add(&plan->sources, source);
	unit->source = source;
	unit->path = source_locate(source);
	unit->library = library;
	unit->name = unit_output_name(plan, &layers);
	unit->flags = layered_flags(plan, &layers);
	unit->host_flags = summed_words(&layers, KEY_HOST_FLAGS);
	unit->try_flags = summed_words(&layers, KEY_TRY_FLAGS);
	unit->needs = summed_words(&layers, KEY_NEEDS);
	unit->optional =
		setting_number(plan, &layers, KEY_OPTIONAL, false) && !plan->options.strict;
	unit->split = setting_number(plan, &layers, KEY_SPLIT, plan->options.split);
	unit->budget = (struct budget){setting_number(plan, &layers, KEY_MAX_REGS, NO_LIMIT),
	                               setting_number(plan, &layers, KEY_MAX_STACK, NO_LIMIT),
	                               setting_number(plan, &layers, KEY_MAX_SHARED, NO_LIMIT),
	                               setting_number(plan, &layers, KEY_MAX_SPILLS, NO_LIMIT)};
	/* A library's .entries are asked of the library, not of each member. */
	if (library) {
		own.items++;
		own.count--;
	}
	unit->entries = setting_words(plan, &own, KEY_ENTRIES);

	unit_check_presence(plan, unit, &layers);
	if (unit->absent)
		unit->skip = format("%s does not exist", source);
	else if (is_cuda_source(source))
		unit_choose_archs(plan, unit, &layers);
	if (plan->skip_all && !unit->absent)
		unit->skip = plan->skip_all;
	for (size_t i = 0; i < unit->needs.count; i++)
		if (!make_can_hold(unit->needs.items[i], true))
			notice(&plan->notices.errors,
			       "'%s' in a .needs setting has a character that Make cannot hold; "
			       "rename it",
			       unit->needs.items[i]);
	return unit;
}
