#include "graph/binary.h"

#include <string.h>

#include "analysis/symbol_check.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "graph/binary_libs.h"
#include "graph/module.h"
#include "graph/siblings.h"
#include "graph/unit.h"

static const char *binary_one_word(struct plan *plan, const struct layers *layers, enum key key)
{
	const struct setting *setting = setting_for(layers, key);

	if (setting && setting->words.count != 1)
		notice(&plan->notices.errors, "%s is '%s'; write one word", setting->variable,
		       setting->value);
	return setting ? setting->value : NULL;
}

static void binary_check_words(struct plan *plan, struct binary *binary, const char *cudart)
{
	struct list *errors = &plan->notices.errors;
	const char *version = binary->version;

	if (cudart && !binary->link.cudart)
		notice(errors, "%s.cudart is '%s'; write static, shared or none", binary->subject,
		       cudart);
	if (version && (!strspn(version, "0123456789") || !make_can_hold(version, false) ||
	                strchr(version, '/'))) {
		notice(errors, "%s.version is '%s'; write numbers, as in 1.2.0", binary->subject,
		       version);
		binary->version = NULL;
	}
	for (size_t i = 0; i < binary->checks.exports.count; i++)
		if (export_problem(binary->checks.exports.items[i]))
			notice(errors, "%s.exports has '%s'; %s", binary->subject,
			       binary->checks.exports.items[i],
			       export_problem(binary->checks.exports.items[i]));
	if (binary->checks.verify && binary->checks.exports.count &&
	    !exports_hold(&binary->checks.exports, binary->checks.verify))
		notice(errors, "%s.verify calls %s, which %s.exports hides; add it there",
		       binary->subject, binary->checks.verify, binary->subject);
}

static void binary_read_settings(struct plan *plan, struct binary *binary,
                                 const struct layers *layers)
{
	const char *cudart = binary_one_word(plan, layers, KEY_CUDART);
	const struct setting *install = setting_for(layers, KEY_INSTALL);
	struct list headers = setting_words(layers, KEY_HEADERS),
		    needs = setting_sum(layers, KEY_NEEDS);

	binary->flags = layered_flags(plan, layers, binary);
	binary->device.rdc = binary->flags.rdc;
	binary->device.open =
		binary->device.rdc && setting_number(layers, KEY_RDC, RDC_OFF) == RDC_OPEN;
	binary->optional = setting_number(layers, KEY_OPTIONAL, false) && !plan->config.strict;
	if (setting_for(layers, KEY_PUBLIC_FLAGS))
		binary->public_flags = *setting_for(layers, KEY_PUBLIC_FLAGS)->flags;
	binary->link.cudart = cudart_named(cudart);
	binary->whole = setting_number(layers, KEY_WHOLE, false);
	binary->shipped = !install || !*install->value || install->number;
	binary->version = binary_one_word(plan, layers, KEY_VERSION);
	binary->checks.verify = binary_one_word(plan, layers, KEY_VERIFY);
	binary->checks.max_glibc = setting_release(layers, KEY_MAX_GLIBC, "2.28");
	binary->checks.exports = setting_words(layers, KEY_EXPORTS);
	binary->checks.entries = setting_words(layers, KEY_ENTRIES);
	binary->link.ldflags = setting_sum(layers, KEY_LDFLAGS);
	if (!plan->focus)
		binary->headers = sources_expand_after(&plan->sources,
		                                       concat(binary->subject, ".headers", NULL),
		                                       &headers, &needs);
	binary_check_words(plan, binary, cudart);
	binary->soname = concat("lib", binary->name, ".so", NULL);
	/* A wheel has no links, so its one file must have the name that every user asks for. */
	if (binary->version && !plan->config.for_wheel)
		binary->soname =
			format("%s.%.*s", binary->soname,
		               (int)strspn(binary->version, "0123456789"), binary->version);
}

static void binary_read_run_path(struct plan *plan, struct binary *binary,
                                 const struct layers *layers)
{
	const struct setting *setting = setting_for(layers, KEY_RPATH);

	binary->link.own_run_path = setting;
	if (!setting || equal(lowered(setting->value), "none"))
		return;
	binary->link.run_path = list_split(list_join(&setting->words, ":"), ":");
	for (size_t i = 0; i < binary->link.run_path.count; i++)
		if (!strchr("/$", *binary->link.run_path.items[i]))
			notice(&plan->notices.errors,
			       "%s has '%s', which the loader would look for in the working "
			       "folder; start it with / or $$ORIGIN (Make needs both dollars), or "
			       "write none",
			       setting->variable, binary->link.run_path.items[i]);
}

static bool passes_filter(const struct list *filter, const struct binary *binary)
{
	for (size_t i = 0; i < filter->count; i++)
		if (glob_matches(filter->items[i], binary->name) ||
		    glob_matches(filter->items[i], binary->subject) ||
		    (binary->test.script &&
		     glob_matches(filter->items[i], path_stem(binary->subject))))
			return true;
	return !filter->count;
}

static void binary_read_testing(struct plan *plan, struct binary *binary,
                                const struct layers *layers)
{
	const struct configuration *config = &plan->config;
	const struct setting *timeout = setting_for(layers, KEY_TIMEOUT);
	const bool *forms = binary->declaration->forms;

	binary->test.chosen = forms[JOB_TEST] && passes_filter(&config->tests.filter, binary);
	binary->dormant = forms[JOB_TEST] && !forms[JOB_PROGRAM] &&
	                  !(config->tests.wanted && binary->test.chosen) &&
	                  !list_has(&config->goals, path_join(config->build, binary->name));
	binary->test.runner = setting_for(layers, KEY_RUNNER) ? setting_words(layers, KEY_RUNNER)
	                                                      : config->tests.runner;
	binary->test.arguments = setting_words(layers, KEY_ARGS);
	binary->test.timeout =
		timeout ? parse_timeout(timeout->variable, timeout->value, &plan->notices.errors)
			: config->tests.timeout;
}

/* Each key needs a form that can obey it. */
static void binary_check_forms(struct plan *plan, const struct binary *binary,
                               const struct layers *layers)
{
	const struct declaration *declaration = binary->declaration;
	const bool *forms = declaration->forms;
	const char *name = binary->subject;
	const struct setting *optional = setting_for(layers, KEY_OPTIONAL);
	const struct setting *for_test = setting_for(layers, KEY_ARGS);
	struct list *errors = &plan->notices.errors;

	if (binary->checks.verify && (forms[JOB_PROGRAM] || forms[JOB_TEST]))
		notice(errors,
		       "%s.verify needs a .so to load; to run a program as a check, list it in "
		       "KERNELS_TEST",
		       name);
	else if (binary->checks.verify && !forms[JOB_SHARED])
		notice(errors,
		       "%s.verify needs a .so to load; add %s to KERNELS_SHARED, or remove it",
		       name, name);
	if (binary->checks.max_glibc && forms[JOB_STATIC] && !forms[JOB_SHARED])
		notice(errors,
		       "%s.max_glibc needs a linked file, and an archive is not one; set it on "
		       "what links %s, or remove it",
		       name, name);
	if (binary->device.open && !forms[JOB_STATIC])
		notice(errors,
		       "%s.rdc is open, but only an archive can leave the device link to its user; "
		       "write 1, or declare it in KERNELS_STATIC",
		       name);
	if (optional && declaration->is_library && !declaration->variants)
		notice(errors,
		       "%s: .optional is a key of a source or pattern, not of a library; set it on "
		       "one of the sources, or give the library .variants",
		       optional->variable);
	if (binary->whole && !forms[JOB_STATIC])
		notice(errors, "%s.whole is for an archive; add %s to KERNELS_STATIC, or remove it",
		       name, name);
	if (setting_number(layers, KEY_INSTALL, false) && forms[JOB_TEST] && !forms[JOB_PROGRAM])
		notice(errors,
		       "%s.install is 1, but a test is never installed; list it in KERNELS_PROGRAM "
		       "too",
		       name);
	for_test = for_test ? for_test : setting_for(layers, KEY_TIMEOUT);
	for_test = for_test ? for_test : setting_for(layers, KEY_RUNNER);
	if (for_test && declaration->is_library)
		notice(errors,
		       "%s is a setting of a test, not of a library; set it on a program in "
		       "KERNELS_TEST",
		       for_test->variable);
}

/* Returns the words of .libs that name something outside the makefile. */
static struct list binary_find_siblings(struct plan *plan, struct binary *binary,
                                        const struct layers *layers)
{
	struct list words = setting_sum(layers, KEY_LIBS);
	struct list optional = setting_sum(layers, KEY_OPTIONAL_LIBS);

	for (size_t i = 0; i < optional.count; i++) {
		const char *name = copy_span(optional.items[i], strcspn(optional.items[i], "="));

		if (names_sibling(plan, name))
			list_add(&words, name);
	}
	if (!words.count)
		return words;
	list_add(&plan->opening, binary->name);
	words = siblings_find(plan, binary, &words, layered_flags(plan, layers, NULL).rdc,
	                      binary_open);
	plan->opening.count--;
	for (size_t i = 0; i < binary->sibling_count; i++) {
		const struct sibling *sibling = &binary->siblings[i];

		flags_extend(&binary->inherited, &sibling->binary->public_flags);
		binary->device.linked |= sibling_is_relocatable(sibling);
		/* Only relocatable code can call the device functions of another file. */
		if (sibling_is_relocatable(sibling) && sibling->binary->device.rdc)
			flags_set_rdc(&binary->inherited, true);
	}
	return words;
}

static void report_cycle(struct plan *plan, const char *name)
{
	struct list cycle = plan->opening;

	for (; !equal(cycle.items[0], name); cycle.count--)
		cycle.items++;
	notice(&plan->notices.errors,
	       "the libraries use each other in a cycle: %s -> %s; take one out of the other's "
	       ".libs, or move the code that they share to a library of its own",
	       list_join(&cycle, " -> "), name);
}

static void binary_take_name(struct plan *plan, struct binary *binary)
{
	const struct declaration *declaration = binary->declaration;

	binary->subject = declaration->subject;
	binary->name = concat(declaration->is_source ? unit_output_name(plan, &declaration->layers)
	                                             : declaration->subject,
	                      binary->variant.suffix, NULL);
	/* tests/ops.cu may well test the library ops. */
	binary->folder =
		declaration->is_library ? binary->name : concat(".programs/", binary->name, NULL);
}

/* A pattern such as tests/% may be meant for the programs among the tests. */
static void script_open(struct plan *plan, struct binary *binary, const struct layers *layers)
{
	binary->name = binary->soname = binary->subject;
	binary->test.script = true;
	binary_read_testing(plan, binary, layers);
	list_add(&plan->sources.names, binary->subject);
	for (enum key key = 0; key < KEY_COUNT; key++) {
		const struct setting *setting = setting_for(layers, key);

		if (setting && !one_of(key_names[key].name, "args timeout runner needs") &&
		    ends_with(path_stem(setting->variable), path_extension(binary->subject)))
			notice(&plan->notices.errors,
			       "%s has no effect, since a script is not built; it takes .args, "
			       ".timeout, .runner and .needs",
			       setting->variable);
	}
}

static void binary_read(struct plan *plan, struct binary *binary, const struct layers *layers)
{
	struct list libs = binary_find_siblings(plan, binary, layers);

	binary_read_settings(plan, binary, layers);
	binary_read_run_path(plan, binary, layers);
	binary_read_testing(plan, binary, layers);
	binary_check_forms(plan, binary, layers);
	module_open(plan, binary, layers);
	binary_find_libs(plan, binary, layers, &libs);
	binary->device.linked |= binary->device.rdc || binary->deps.device_link ||
	                         flags_have(&binary->flags, MEANS_EXTENSIBLE);
}

struct binary *binary_open(struct plan *plan, struct declaration *declaration, size_t variant)
{
	const struct layers *layers = &declaration->layers;
	struct binary *binary = declaration->binaries[variant];

	/* Its soname is set once its siblings are known. */
	if (binary && !binary->soname)
		report_cycle(plan, binary->name);
	if (binary)
		return binary->soname ? binary : NULL;
	binary = declaration->binaries[variant] = allocate(sizeof(*binary));
	binary->deps.request = plan->config.request;
	binary->declaration = declaration;
	binary->variant = variant_at(declaration->variants, variant);
	binary_take_name(plan, binary);

	if (declaration->forms[JOB_TEST] && !declaration->forms[JOB_PROGRAM] &&
	    declaration->is_source && one_of(path_extension(binary->subject), ".py .sh"))
		script_open(plan, binary, layers);
	else
		binary_read(plan, binary, layers);
	plan->binaries = grow(plan->binaries, plan->binary_count, sizeof(binary));
	plan->binaries[plan->binary_count++] = binary;
	return binary;
}
