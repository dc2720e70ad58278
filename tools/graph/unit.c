#include "graph/unit.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "config/tool_words.h"

static void add_setting_flags(struct plan *plan, const struct setting *own, struct flags *flags)
{
	if (!own)
		return;
	if (own->flags->ccbin)
		notice(&plan->notices.errors,
		       "%s has -ccbin, but every step needs the same host compiler; set "
		       "CUDAHOSTCXX instead",
		       own->variable);
	if (flags_have(own->flags, MEANS_TARGET_FOLDER))
		notice(&plan->notices.errors,
		       "%s has -target-dir, which must be the same for every step; move it to "
		       "KERNELS_FLAGS",
		       own->variable);
	flags_extend(flags, own->flags);
}

static void add_layer_flags(struct plan *plan, const struct subject *subject, struct flags *flags)
{
	const struct setting *rdc = subject->settings[KEY_RDC];

	if (rdc && *rdc->value)
		flags_set_rdc(flags, rdc->number);
	if (subject->settings[KEY_STD])
		flags_extend(flags, subject->settings[KEY_STD]->flags);
	add_setting_flags(plan, subject->settings[KEY_PUBLIC_FLAGS], flags);
	add_setting_flags(plan, subject->settings[KEY_FLAGS], flags);
}

struct flags layered_flags(struct plan *plan, const struct layers *layers,
                           const struct binary *binary)
{
	const struct toolkit *toolkit = &plan->toolkit;
	struct flags flags = {0};

	if (binary)
		flags_extend(&flags, &binary->deps.flags);
	flags_extend(&flags, &plan->config.first_flags);
	if (binary)
		flags_extend(&flags, &binary->inherited);
	for (size_t i = 0; i < layers->count; i++)
		add_layer_flags(plan, layers->items[i].subject, &flags);
	flags_extend(&flags, &plan->config.last_flags);
	/* nvcc refuses LTO with -G, unless -dopt asks for optimised code all the same. */
	flags.lto &= !plan->config.debug || flags_have(&flags, MEANS_DEVICE_OPTIMIZE);
	/* 12.6 takes the flag, but only the help of 12.8 lists it. */
	if (flags_have(&flags, MEANS_COMPRESSION) && !toolkit->problem && toolkit->release < 12060)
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

static const char *variant_value(const struct variant *variant, const char *macro)
{
	for (size_t i = 0; i < variant->choices.count; i++)
		if (starts_with(variant->choices.items[i], concat(macro, "=", NULL)))
			return variant->choices.items[i] + strlen(macro) + 1;
	return NULL;
}

/* An .arch or .min_arch that names an axis of .variants stands for this variant's value. */
static const char *unit_arch_text(const struct unit *unit, const struct setting *setting)
{
	const char *value = variant_value(&unit->variant, setting->value);

	if (!value && unit->binary)
		value = variant_value(&unit->binary->variant, setting->value);
	return value ? value : setting->value;
}

static void unit_apply_min_arch(struct plan *plan, struct unit *unit, const struct setting *least)
{
	const char *text = unit_arch_text(unit, least);
	struct arch arch;

	if (!arch_parse(text, &arch)) {
		notice(&plan->notices.errors, "%s is '%s'; write one arch, such as sm_80 or sm_90a",
		       least->variable, text);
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
	const struct setting *own = setting_for(layers, KEY_ARCH);
	const struct setting *least = setting_for(layers, KEY_MIN_ARCH);
	const char *problem;

	if (own) {
		unit->archs = choice_parse(&plan->choice, own->variable, unit_arch_text(unit, own),
		                           GRAMMAR_OWN);
	} else {
		choice_make(&plan->choice);
		unit->archs = plan->choice.archs;
		unit->gpu_too_new = plan->choice.gpu_too_new;
		problem = archs_unsupported(&plan->toolkit, &unit->archs);
		if (problem) {
			notice(&plan->notices.errors, "%s: %s", plan->choice.origin, problem);
			return;
		}
	}
	if (least && !plan->skip_all)
		unit_apply_min_arch(plan, unit, least);
	if ((own || least) && (problem = archs_unsupported(&plan->toolkit, &unit->archs)))
		unit_cannot_build(plan, unit, own ? own->variable : least->variable, problem);
}

const char *unit_output_name(struct plan *plan, const struct layers *layers)
{
	const struct layer *layer = layer_with(layers, KEY_NAME);

	if (!layer)
		return path_stem(layers->source);

	const struct setting *setting = layer->subject->settings[KEY_NAME];
	const char *name = replaced(setting->value, "%",
	                            layer->stem ? layer->stem : path_stem(layers->source));
	if (make_can_hold(name, false) && !strchr("./", *name) && !strstr(name, "/.") &&
	    equal(name, path_clean(name)))
		return name;
	notice(&plan->notices.errors,
	       "%s gives the name '%s', which has a character that Make cannot hold in a rule, or "
	       "leads out of the build folder; use letters, digits, _ and -",
	       setting->variable, name);
	return path_stem(layers->source);
}

static void unit_check_presence(struct plan *plan, struct unit *unit, const struct layers *layers)
{
	if (stat_cached(unit->path)->exists)
		return;
	if (!setting_number(layers, KEY_IF_PRESENT, false)) {
		list_add(&plan->sources.missing, unit->path);
		list_extend(&plan->sources.generators, &unit->needs);
		return;
	}
	unit->absent = true;
	if (plan->config.strict)
		notice(&plan->notices.errors,
		       "%s does not exist, and KERNELS_STRICT refuses .if_present; add it, or drop "
		       "it from the list",
		       unit->source);
}

static enum language unit_language(const struct unit *unit)
{
	const char *said = flags_value(&unit->flags, MEANS_LANGUAGE);
	bool as_cxx = list_has(&unit->host_flags, "c++") || list_has(&unit->host_flags, "-xc++");

	if (ends_with(unit->source, ".ptx"))
		return LANGUAGE_PTX;
	if (ends_with(unit->source, ".o"))
		return LANGUAGE_OBJECT;
	if (unit->assembler)
		return LANGUAGE_C;
	if (said ? equal(said, "cu") : is_cuda_source(unit->source))
		return LANGUAGE_CUDA;
	if (!said && !is_host_source(unit->source))
		return LANGUAGE_UNKNOWN;
	return (said ? equal(said, "c") : ends_with(unit->source, ".c")) && !as_cxx ? LANGUAGE_C
	                                                                            : LANGUAGE_CXX;
}

static void unit_find_flag_files(struct plan *plan, struct unit *unit)
{
	struct list words = flags_for_compiler(&unit->flags);

	if (unit->language != LANGUAGE_C && unit->language != LANGUAGE_CXX) {
		flags_add_files(&unit->flags, false, &unit->flag_files);
		list_extend(&unit->flag_files, &plan->config.step_files);
	}
	list_extend(&words, unit->language == LANGUAGE_C ? &plan->config.host.cflags
	                                                 : &plan->config.host.cxxflags);
	list_extend(&words, &unit->host_flags);
	list_extend(&words, &unit->try_flags);
	words = tool_words_opened(&words, &unit->flag_files);
	unit->byproducts = host_words_write_byproducts(&words);
	for (size_t i = 0; i < words.count; i++)
		if (starts_with_any(words.items[i],
		                    "-fmodules-ts -fmodule-mapper -fmodule-header") ||
		    equal(words.items[i], "-remap") ||
		    (equal(words.items[i], "-fmodules") && !plan->toolkit.problem &&
		     plan->toolkit.host_family == HOST_GCC))
			notice(&plan->notices.errors,
			       "%s has the flag %s, with which the compiler reads files that it "
			       "does not "
			       "report; remove it, or compile that source in a rule of your own",
			       unit->source, words.items[i]);
}

static struct layers unit_layers(struct plan *plan, const char *source, const struct binary *binary)
{
	struct layers own = settings_for(&plan->settings, source, NULL);

	return binary ? layers_stacked(&binary->declaration->layers, &own) : own;
}

size_t unit_variant_count(struct plan *plan, const char *source, const struct binary *binary)
{
	struct layers layers = unit_layers(plan, source, binary);
	struct layers own = layers_of_member_alone(&layers);

	return variants_count(setting_variants(&own));
}

/* The path of a header that defines MACRO=VALUE, which is named for its content. */
static const char *macro_header(struct plan *plan, const char *definition)
{
	static struct map written;
	size_t length = strcspn(definition, "=");
	const char *text =
		format("#undef %.*s\n#define %.*s %s\n", (int)length, definition, (int)length,
	               definition, definition[length] ? definition + length + 1 : "1");
	const char *path = layout_path(plan->config.state, STATE_MACROS,
	                               concat(hash_name(hash_text(0, text)), ".h", NULL));

	if (map_mark(&written, path) && !file_update(path, text, strlen(text)))
		notice(&plan->notices.errors,
		       "cannot write %s: %s; check the folder's permissions and the free space",
		       path, strerror(errno));
	return path;
}

/*
 * A variant's macros come last, since its name promises them. nvcc puts cuda_runtime.h before every
 * source, and -DT=float would break its templates, so a name of one letter is defined after that.
 */
static void unit_define_variant(struct plan *plan, struct unit *unit, const struct variant *variant)
{
	for (size_t i = 0; i < variant->defines.count; i++) {
		const char *definition = variant->defines.items[i];

		if (unit->language == LANGUAGE_CUDA && strcspn(definition, "=") == 1)
			flags_add(&unit->flags, "-include", macro_header(plan, definition));
		else
			flags_add(&unit->flags, "-D", definition);
	}
	unit->may_break_budget |= unit->optional && variant->label;
}

static const char *unit_seed(const struct unit *unit)
{
	const char *below = path_below(unit->source, working_folder());

	return concat(unit->binary ? unit->binary->name : "", unit->binary ? "/" : "",
	              below ? below : unit->source, unit->variant.suffix, NULL);
}

static struct list unit_host_words(const struct layers *layers, enum key key)
{
	struct list words = setting_sum(layers, key);

	return host_words_listing_all(&words);
}

struct unit *unit_make(struct plan *plan, const char *source, struct binary *binary, size_t variant)
{
	struct unit *unit = allocate(sizeof(*unit));
	struct layers layers = unit_layers(plan, source, binary);
	struct layers own = layers_of_member_alone(&layers);

	list_add(&plan->sources.names, source);
	unit->source = source;
	unit->path = source_locate(plan->config.request, source);
	unit->binary = binary;
	unit->variant = variant_at(setting_variants(&own), variant);
	unit->name = concat(unit_output_name(plan, &own), unit->variant.suffix, NULL);
	unit->seed = unit_seed(unit);
	unit->flags = layered_flags(plan, &layers, binary);
	unit->host_flags = unit_host_words(&layers, KEY_HOST_FLAGS);
	if (one_of(path_extension(source), ".s .S"))
		unit->assembler = ends_with(source, ".s") ? "assembler" : "assembler-with-cpp";
	unit->language = unit_language(unit);
	unit->try_flags = unit_host_words(&layers, KEY_TRY_FLAGS);
	unit_find_flag_files(plan, unit);
	unit->needs = setting_sum(&layers, KEY_NEEDS);
	unit->optional = setting_number(&layers, KEY_OPTIONAL, false) && !plan->config.strict;
	unit->split = setting_number(&layers, KEY_SPLIT, plan->config.split);
	unit->budget = (struct budget){setting_number(&layers, KEY_MAX_REGS, NO_LIMIT),
	                               setting_number(&layers, KEY_MAX_STACK, NO_LIMIT),
	                               setting_number(&layers, KEY_MAX_SHARED, NO_LIMIT),
	                               setting_number(&layers, KEY_MAX_SPILLS, NO_LIMIT),
	                               setting_number(&layers, KEY_MAX_INSTRUCTIONS, NO_LIMIT)};
	unit->each_arch = setting_number(&layers, KEY_EACH_ARCH, false);
	if (binary)
		unit_define_variant(plan, unit, &binary->variant);
	unit_define_variant(plan, unit, &unit->variant);
	/* A binary's .entries are asked of the binary, not of each member. */
	unit->entries = setting_words(&own, KEY_ENTRIES);

	unit_check_presence(plan, unit, &layers);
	if (unit->absent)
		unit->skip = format("%s does not exist", source);
	else if (unit->language == LANGUAGE_CUDA || unit->language == LANGUAGE_PTX)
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

void units_check_host_flags(struct plan *plan)
{
	struct map judged = {0};

	for (int by_host = 0; by_host < 2; by_host++) {
		for (size_t i = 0; i < plan->jobs.count; i++) {
			const struct job *job = plan->jobs.items[i];

			if (!job->rule->compiles || job->rule->by_host != by_host)
				continue;

			struct list words = flags_unjudged(&job->unit->flags);
			for (size_t j = 0; j < words.count; j++)
				if (map_mark(&judged, words.items[j]) && by_host)
					notice(&plan->notices.errors,
					       "the flags of %s have '%s', which is not one of "
					       "nvcc's; put the host compiler's flags in "
					       ".host_flags, or behind -Xcompiler",
					       job->unit->source, words.items[j]);
		}
	}
	map_free(&judged);
}
